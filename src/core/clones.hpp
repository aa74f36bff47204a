#pragma once

/// Builds a hot function, with all that it calls, for AVX2 as well as for any x86-64 processor.
/// The loader picks one.
#if defined(__x86_64__) && !defined(__clang__) && !defined(__SANITIZE_THREAD__)
#define HEADRACE_CPU_CLONES [[gnu::flatten, gnu::target_clones("arch=x86-64-v3", "default")]]
#else
#define HEADRACE_CPU_CLONES
#endif
