# cmake -B build -DPlait_DIR="$(plait-config --cmake-dir)" && cmake --build build
cmake_minimum_required(VERSION 3.15)
project(embed C)

find_package(Plait 0.1 REQUIRED)
add_executable(embed embed.c)
target_link_libraries(embed PRIVATE Plait::plait)
