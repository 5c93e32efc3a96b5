/* MKL keeps its AVX2 and AVX-512 transforms for Intel's CPUs. Preloaded, this answers its vendor
 * check with yes, in torch's copy of MKL too. MKL still asks the CPU which instructions it has. */

typedef int (*vendor_check)(void);

vendor_check mkl_serv_get_cpu_true(void);

static int is_intel(void)
{
    return 1;
}

vendor_check mkl_serv_get_cpu_true(void)
{
    return is_intel;
}
