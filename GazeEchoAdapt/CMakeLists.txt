slicerMacroBuildScriptedModule(
  NAME GazeEchoAdapt
  SCRIPTS GazeEchoAdapt.py
  RESOURCES Resources/Icons/GazeEchoAdapt.png
  WITH_GENERIC_TESTS
  )

if(BUILD_TESTING)
  slicer_add_python_unittest(SCRIPT GazeEchoAdapt.py)
endif()
