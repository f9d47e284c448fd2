#include "host/record/page.h"

#include <stdarg.h>
#include <string.h>

#include "base/alloc.h"

#define POLICY "default-src 'none'; style-src 'unsafe-inline'; base-uri 'none'; form-action 'none'"

static const char style[] =
	":root{color-scheme:light dark;--ink:#1c2128;--dim:#616b77;--paper:#fff;--card:#f5f6f8;"
	"--rule:#d9dde3;--l0:#3468c0;--l1:#1f8450;--l2:#8a4fc4;--l3:#c9302c;--add:#e2f6e7;"
	"--del:#fde8e7}\n"
	"@media(prefers-color-scheme:dark){:root{--ink:#e3e7ec;--dim:#98a2ad;--paper:#14171c;"
	"--card:#1e232a;--rule:#343b45;--l0:#76a4f5;--l1:#54c487;--l2:#bf93ee;--l3:#f58380;"
	"--add:#15301f;--del:#3b1b1c}}\n"
	"body{font:15px/1.45 system-ui,sans-serif;color:var(--ink);background:var(--paper);"
	"max-width:72rem;margin:2rem auto;padding:0 1rem}\n"
	"h1{margin:0}h2{margin:2.2rem 0 .4rem;border-bottom:1px solid var(--rule)}"
	"h3{margin:1.3rem 0 .3rem;font-size:1rem}p{margin:.3rem 0}\n"
	"summary{cursor:pointer}summary h2,summary h3{display:inline;"
	"border:0}details{margin:.8rem 0}.run{margin-top:2rem;border-top:1px solid var(--rule);"
	"padding-top:1rem}\n"
	"code,pre{font:13px/1.45 ui-monospace,monospace;overflow-wrap:anywhere;"
	"white-space:pre-wrap;unicode-bidi:isolate}\n"
	"table{border-collapse:collapse;width:100%;table-layout:fixed}"
	"td{padding:.2rem .5rem .2rem 0;border-top:1px solid var(--rule);vertical-align:top;"
	"overflow-wrap:anywhere}td.side{width:32%}td.slim{width:6rem}td.span{width:18%}\n"
	".dim,.side,.slim{color:var(--dim)}td.side,td.slim{font-size:13px}.bad{color:var(--l3)}\n"
	".cards{display:flex;flex-wrap:wrap;gap:.6rem;margin:1rem 0}.cards div{flex:1 1 7rem;"
	"background:var(--card);border-radius:6px;padding:.6rem .8rem}"
	".cards b{display:block;font-size:1.6rem}\n"
	".track{position:relative;height:1.2rem;background:var(--card)}"
	".track i{position:absolute;top:15%;height:70%;min-width:2px;background:currentColor}"
	".l0{color:var(--l0)}.l1{color:var(--l1)}.l2{color:var(--l2)}.l3{color:var(--l3)}"
	".lanes td{border:0}.end{float:right}\n"
	"pre{margin:0;tab-size:8}pre span{display:block;padding:0 .5rem;min-height:1.45em}"
	".add{background:var(--add)}.del{background:var(--del)}.hunk{color:var(--l0)}"
	".file{background:var(--card);font-weight:bold;margin-top:1rem}\n";

static void add_escaped(struct text *page, const char *string)
{
	while (*string) {
		size_t plain = strcspn(string, "&<>\"'");

		text_add(page, string, plain);
		string += plain;
		if (*string)
			text_printf(page, "&#%d;", *string++);
	}
}

void page_add(struct text *page, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	for (const char *mark; (mark = strchr(format, '%'));
	     format = mark + (mark[1] == 'z' ? 3 : 2)) {
		text_add(page, format, mark - format);
		if (mark[1] == 's')
			add_escaped(page, va_arg(args, const char *));
		else if (mark[1] == 'z')
			text_printf(page, "%zu", va_arg(args, size_t));
		else if (mark[1] == 'f')
			text_printf(page, "%.2f", va_arg(args, double));
		else if (mark[1] == '%')
			text_add_string(page, "%");
		else
			die("a page's format has %.2s", mark);
	}
	text_add_string(page, format);
	va_end(args);
}

void page_begin(struct text *page, const char *title)
{
	page_add(page,
		 "<!doctype html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
		 "<meta http-equiv=\"Content-Security-Policy\" content=\"" POLICY "\">\n"
		 "<meta name=\"viewport\" content=\"width=device-width\">\n"
		 "<title>%s</title>\n<style>\n",
		 title);
	text_add_string(page, style);
	page_add(page, "</style>\n</head>\n<body>\n");
}
