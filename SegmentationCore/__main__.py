from SegmentationCore.cli import main

main()
