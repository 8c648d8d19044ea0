cmake_minimum_required(VERSION 3.20.6...3.28.0 FATAL_ERROR)

project(SegAdapt)

# The address of the repository is kept once, in the entry for the Extensions Index.
file(READ "${CMAKE_CURRENT_SOURCE_DIR}/SegAdapt.json" catalogue_entry)
string(JSON repository GET "${catalogue_entry}" scm_url)

set(EXTENSION_HOMEPAGE "${repository}")
set(EXTENSION_CONTRIBUTORS "The SegAdapt contributors")
set(EXTENSION_DESCRIPTION "Adapts a segmentation model to your own unlabelled MRI, CT or echo, in minutes on a laptop. For research only.")
set(EXTENSION_ICONURL "${repository}/raw/main/SFDASegmentation/Resources/Icons/SFDASegmentation.png")
set(EXTENSION_SCREENSHOTURLS "${repository}/raw/main/docs/pictures/segment.png")
set(EXTENSION_DEPENDS "PyTorch")
set(EXTENSION_LICENSE_FILE "${CMAKE_CURRENT_SOURCE_DIR}/LICENSE")
set(EXTENSION_README_FILE "${CMAKE_CURRENT_SOURCE_DIR}/README.md")

find_package(Slicer REQUIRED)
include(${Slicer_USE_FILE})

# Both libraries land beside the modules. They are globbed, because an unlisted file is silently left out.
foreach(library SegmentationCore SegAdaptLib)
  file(GLOB_RECURSE resources CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" "${library}/*")
  list(FILTER resources EXCLUDE REGEX "__pycache__|/\\.")
  set(scripts ${resources})
  list(FILTER scripts INCLUDE REGEX "\\.py$")
  list(FILTER resources EXCLUDE REGEX "\\.py$")
  slicerMacroBuildScriptedModule(NAME ${library} SCRIPTS ${scripts} RESOURCES ${resources})
endforeach()

add_subdirectory(SFDASegmentation)
add_subdirectory(GazeEchoAdapt)

include(${Slicer_EXTENSION_GENERATE_CONFIG})
include(${Slicer_EXTENSION_CPACK})
