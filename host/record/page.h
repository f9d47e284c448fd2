/* host/record/page.h - writes HTML in which text stays text.
 * Markup comes only from formats, which are literals; every string put into one is escaped. */
#pragma once

#include "base/text.h"

/* As text_printf(), with %s, %zu and %f only; the last gives two decimals. A string may stand
 * between tags or in a quoted attribute. */
void page_add(struct text *page, const char *format, ...) printf_like(2, 3);

/* All up to and including <body>. The page may load nothing and run nothing. */
void page_begin(struct text *page, const char *title);
