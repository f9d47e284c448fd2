#!/bin/sh -eu
# CMake and ninja build a C++ library and its test with gcc and with clang, and then only what changed.
cat >CMakeLists.txt <<'EOF'
cmake_minimum_required(VERSION 3.18)
project(sum CXX)
find_package(Threads REQUIRED)
add_library(sum SHARED sum.cc)
target_link_libraries(sum Threads::Threads)
add_executable(check check.cc)
target_link_libraries(check sum)
enable_testing()
add_test(NAME check COMMAND check)
install(TARGETS sum)
EOF
cat >sum.cc <<'EOF'
#include <future>
long sum(long n)
{
	if (n < 0)
		throw n;
	return n ? n + std::async(std::launch::async, sum, n - 1).get() : 0;
}
EOF
cat >check.cc <<'EOF'
long sum(long n);
int main()
{
	try {
		return sum(20) != 210 || sum(-1);
	} catch (long) {
		return 0;
	}
}
EOF
for compiler in g++ clang++; do
	cmake -G Ninja -B "$compiler" -DCMAKE_CXX_COMPILER="$compiler" | grep identification
	ninja -C "$compiler" | wc -l
	ninja -C "$compiler"
	touch check.cc
	ninja -C "$compiler"
	ctest --test-dir "$compiler" | grep 'tests passed'
	cmake --install "$compiler" --prefix installed >&2
done
find installed -type f
echo 'done'
