add_executable(live_features live_features.c)
target_link_libraries(live_features PRIVATE seqwave::seqwave)

if(TARGET seqwave_media) # the command's audio and picture modules
  add_executable(demo demo.c)
  target_link_libraries(demo PRIVATE seqwave_media)
endif()

if(SEQWAVE_TESTS AND NOT CMAKE_CROSSCOMPILING)
  # One second of silence: 1 + (16000 - 400)/160 frames, all at Kaldi's floor of ln(2^-23).
  add_test(NAME example_live_features
           COMMAND sh -c "head -c 32000 /dev/zero | \"$0\"" $<TARGET_FILE:live_features>)
  set_tests_properties(example_live_features PROPERTIES
    PASS_REGULAR_EXPRESSION "\n0\\.970( -15\\.942)+\n98 frames\n$")

  if(TARGET demo)
    file(GLOB clips clips/*.wav)
    add_test(NAME example_demo COMMAND demo -o demo.png ${clips})
    set_tests_properties(example_demo PROPERTIES
      PASS_REGULAR_EXPRESSION "3 clips.*sequence_conv +-> .[1-9][0-9]+, 80.*The picture is")
  endif()
endif()
