// Arithmetic that the library has only as a function on one value.
#pragma once
#include "arm_compute/core/utils/quantization/AsymmHelpers.h"
#include "functions.h"

template <typename In, typename Out, typename Convert>
void each_element(Request &r, Convert convert) {
    r.declare("dst", r.info("src")->tensor_shape());
    r.load();
    const In *from = reinterpret_cast<const In *>(r.payloads["src"].data());
    size_t index = 0;
    for_each_row(r.tensors["dst"], [&](char *row, size_t bytes) {
        for (size_t column = 0; column < bytes / sizeof(Out); ++column)
            reinterpret_cast<Out *>(row)[column] = convert(from[index++], column);
    });
}

void scalar_quantize(Request &r) {
    const auto quant = [&] { return r.info("dst")->quantization_info(); };
    const DataType type = kTypes.at(split(r.words.at("dst"), ':')[0]);
    if (type == DataType::QSYMM8) each_element<float, int8_t>(r, [&](float v, size_t) { return quantize_qsymm8(v, quant()); });
    else if (type == DataType::QSYMM16) each_element<float, int16_t>(r, [&](float v, size_t) { return quantize_qsymm16(v, quant()); });
    else each_element<float, int8_t>(r, [&](float v, size_t channel) { return quantize_qsymm8_per_channel(v, quant(), channel); });
}

void scalar_dequantize(Request &r) {
    each_element<uint16_t, float>(r, [&](uint16_t v, size_t) { return dequantize_qasymm16(v, r.info("src")->quantization_info()); });
}

// Column 0 gets the multiplier, and column 1 the shift.
void quantize_multiplier(Request &r) {
    each_element<float, int32_t>(r, [&](float v, size_t column) {
        int32_t result[2];
        require(quantization::calculate_quantized_multiplier(v, &result[0], &result[1], true));
        return result[column];
    });
}
