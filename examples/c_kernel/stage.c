/* A fixed-point output stage with a rounding bug, run on one exported case:
 *
 *     cc -std=c99 -include vectors/case_000/case.h stage.c && ./a.out
 *
 * -DFIXED mends it. */
#include <stdio.h>

static int64_t rescale(int32_t x, int32_t multiplier, int shift) {
    const int64_t product = (int64_t)x * multiplier;
#ifdef FIXED
    const int64_t high = (product + (1 << 30)) >> 31, half = (INT64_C(1) << shift) >> 1;
    return high < 0 ? -((half - high) >> shift) : (high + half) >> shift;
#else
    return (product + (INT64_C(1) << (30 + shift))) >> (31 + shift);
#endif
}

int main(void) {
    for (int i = 0; i < ACL_CASE(acc_size); ++i) {
        const int32_t x = (int32_t)((uint32_t)ACL_CASE(acc)[i] + (uint32_t)ACL_CASE(bias)[i % ACL_CASE(bias_size)]);
        int64_t y = rescale(x, ACL_CASE(multiplier)[0], ACL_CASE(shift)[0]) + ACL_CASE(offset);
        y = y < ACL_CASE(min_bound) ? ACL_CASE(min_bound) : y > ACL_CASE(max_bound) ? ACL_CASE(max_bound) : y;
        printf("%d\n", (int)y);
    }
    return 0;
}
