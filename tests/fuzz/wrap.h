/* tests/fuzz/wrap.h - stands in for a function of the host side. tests/fuzz/local.mk lists each. */
#pragma once

#define WRAP(type, name, ...)                                          \
	__typeof__(name) stand_in_for_##name __asm__("__wrap_" #name); \
	type stand_in_for_##name(__VA_ARGS__)
