# How llama.cpp is built for Prism. `.cargo/config.toml` names this file.

# llama-cpp-sys-2 turns GGML_NATIVE off, whatever the environment says, unless all the Rust is
# built for this processor too. GGML_PORTABLE=1 keeps it off, for a binary that runs elsewhere.
if(NOT GGML_PORTABLE AND NOT GGML_BACKEND_DL AND NOT CMAKE_CROSSCOMPILING)
  set(GGML_NATIVE ON CACHE BOOL "" FORCE)
  unset(GGML_CPU_ARM_ARCH CACHE)
endif()

# No feature of llama-cpp-2 turns off llama.cpp's library for its own tools, which Prism never calls.
set(LLAMA_BUILD_COMMON OFF CACHE BOOL "" FORCE)

# The arithmetic is all in ggml. The rest only describes it, and compiles much sooner this way.
if(CMAKE_VERSION VERSION_GREATER_EQUAL 3.19 AND NOT MSVC)
  cmake_language(DEFER DIRECTORY "${CMAKE_SOURCE_DIR}" CALL target_compile_options llama PRIVATE -O1)
endif()
