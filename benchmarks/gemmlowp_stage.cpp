// The fixed-point output stage, from gemmlowp's scalar primitives.
#include <gemmlowp/fixedpoint/fixedpoint.h>

#include <algorithm>

extern "C" void output_stage(const int32_t *acc, const int32_t *bias, const int32_t *multipliers, const int32_t *shifts,
                             long rows, long columns, int offset, int low, int high, uint8_t *out) {
    for (long row = 0; row < rows; ++row) {
        for (long column = 0; column < columns; ++column) {
            const int32_t high_half = gemmlowp::SaturatingRoundingDoublingHighMul(*acc++ + bias[column], multipliers[column]);
            *out++ = std::clamp(gemmlowp::RoundingDivideByPOT(high_half, shifts[column]) + offset, low, high);
        }
    }
}
