# How llama.cpp is built for Prism. `.cargo/config.toml` names this file. Cargo doesn't watch this
# folder, or GGML_PORTABLE: after a change, run `cargo clean -p llama-cpp-sys-2`.
cmake_minimum_required(VERSION 3.19...3.28)

# llama-cpp-sys-2 turns GGML_NATIVE off, whatever the environment says, unless all the Rust is
# built for this processor too. GGML_PORTABLE=1 keeps it off, for a binary that runs elsewhere.
if(NOT GGML_PORTABLE AND NOT GGML_BACKEND_DL AND NOT CMAKE_CROSSCOMPILING)
  set(GGML_NATIVE ON CACHE BOOL "" FORCE)
  unset(GGML_CPU_ARM_ARCH CACHE)
endif()

# No feature of llama-cpp-2 turns off llama.cpp's library for its own tools, which Prism never calls.
set(LLAMA_BUILD_COMMON OFF CACHE BOOL "" FORCE)

function(prism_adjust_targets)
  # The arithmetic is all in ggml. The rest only describes it, and compiles sooner this way.
  target_compile_options(llama PRIVATE -O1)
  # src/gguf/q8_0.rs stands before ggml's matrix product, and is built on the same conditions.
  if(CMAKE_SYSTEM_NAME STREQUAL "Linux" AND CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64" AND NOT GGML_BACKEND_DL)
    set_property(
      SOURCE "${ggml_SOURCE_DIR}/src/ggml-cpu/ggml-cpu.c" DIRECTORY "${ggml_SOURCE_DIR}/src"
      APPEND PROPERTY COMPILE_DEFINITIONS llamafile_sgemm=prism_sgemm)
  endif()
endfunction()
cmake_language(DEFER DIRECTORY "${CMAKE_SOURCE_DIR}" CALL prism_adjust_targets)
