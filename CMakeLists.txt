cmake_minimum_required(VERSION 3.25...4.1)
project(warpbuild LANGUAGES NONE)
