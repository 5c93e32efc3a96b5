foreach(example live_features serve_calls)
  add_executable(${example} ${example}.c)
  target_link_libraries(${example} PRIVATE seqwave::seqwave)
endforeach()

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

  # Line 0 has five calls of 1 s, each of 98 frames. Line 1 ends two calls, and starts a third.
  add_test(NAME example_serve_calls
           COMMAND serve_calls ${PROJECT_SOURCE_DIR}/tests/python/stored/calls-v1.chain 2)
  set_tests_properties(example_serve_calls PROPERTIES
    PASS_REGULAR_EXPRESSION "8000 Hz.*2 lines for 5 s: 7 calls ended, 98[0-9] rows")

  if(TARGET demo)
    file(GLOB clips clips/*.wav)
    add_test(NAME example_demo COMMAND demo -o demo.png -w demo.wav ${clips})
    set_tests_properties(example_demo PROPERTIES
      PASS_REGULAR_EXPRESSION "3 clips.*sequence_conv +-> .[1-9][0-9]+, 80.*vocoder +-> .[1-9][0-9]+, 1.*The picture is.*demo.wav")
  endif()
endif()
