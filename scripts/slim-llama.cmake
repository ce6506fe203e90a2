# Read by llama-cpp-python's build (see the Makefile). It forces llama.cpp's `common` library on
# through the CMake cache; a plain variable takes precedence, and we use none of that library.
set(LLAMA_BUILD_COMMON OFF)
