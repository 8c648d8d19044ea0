slicerMacroBuildScriptedModule(
  NAME SFDASegmentation
  SCRIPTS SFDASegmentation.py
  RESOURCES Resources/Icons/SFDASegmentation.png
  WITH_GENERIC_TESTS
  )

if(BUILD_TESTING)
  slicer_add_python_unittest(SCRIPT SFDASegmentation.py)
endif()
