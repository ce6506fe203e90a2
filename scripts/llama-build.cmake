# Read by llama-cpp-python's build (see the Makefile), after each of its `project` commands.

# That build forces llama.cpp's `common` library on through the CMake cache; a plain variable takes
# precedence, and we use none of that library.
set(LLAMA_BUILD_COMMON OFF)

if(PROJECT_IS_TOP_LEVEL)
  # GCC 12 believes that `_tile_loadconfig` reads only eight bytes, and drops the stores that fill the rest.
  # The first quantised matrix product on a CPU with AMX is then an illegal instruction.
  add_compile_options("$<$<COMPILE_LANG_AND_ID:CXX,GNU>:-fno-tree-dse;-fno-dse>")
  # This file tells engine/llama/build.py that the AMX kernels are safe. pip removes it along with the build.
  install(FILES "${CMAKE_CURRENT_LIST_FILE}" DESTINATION llama_cpp RENAME amx-is-safe)
endif()
