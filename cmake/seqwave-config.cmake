# Defines seqwave::seqwave (shared), seqwave::static and, if it was built, seqwave::acl.
include("${CMAKE_CURRENT_LIST_DIR}/seqwave-targets.cmake")
