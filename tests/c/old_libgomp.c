/* Hides libgomp's way to release its pool, behind that of another runtime which knows nothing of
 * the pool. */
__attribute__((visibility("default"))) int omp_pause_resource_all(int kind);

int omp_pause_resource_all(int kind)
{
    (void)kind;
    return 0;
}
