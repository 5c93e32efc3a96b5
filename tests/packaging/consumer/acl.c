/* Prints the status with which the AscendCL interface refuses null pointers. */
#include <stdio.h>

#include <acl/acl.h>
#include <aclnnop/acl_stft.h>

int main(void)
{
    printf("%d\n", aclStftGetWorkspaceSize(NULL, NULL, NULL, 4, 0, 0, 0, 0, 0, NULL, NULL));
    return 0;
}
