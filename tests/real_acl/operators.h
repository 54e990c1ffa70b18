// Maps a request onto the library's operators.
#pragma once
#include "arm_compute/core/utils/misc/ShapeCalculator.h"
#include "arm_compute/core/utils/quantization/AsymmHelpers.h"
#include "arm_compute/runtime/CPP/functions/CPPUpsample.h"
#include "request.h"

namespace shapes = arm_compute::misc::shape_calculator;

// The library has its asserts compiled out, so validate() must come before configure().
void require(const Status &status) {
    if (!status) throw std::runtime_error(status.error_description());
}

template <typename Function, typename... Options>
void unary(Request &r, const TensorShape &shape, const Options &...options) {
    r.declare("dst", shape);
    require(Function::validate(r.info("src"), r.info("dst"), options...));
    Function function;
    function.configure(r.tensor("src"), r.tensor("dst"), options...);
    r.run(function);
}

// An operator of two inputs: `second` names the request's tensor that serves as the second one.
template <typename Function, typename... Options>
void binary(Request &r, const char *second, const TensorShape &shape, const Options &...options) {
    r.declare("dst", shape);
    require(Function::validate(r.info("src"), r.info(second), r.info("dst"), options...));
    Function function;
    function.configure(r.tensor("src"), r.tensor(second), r.tensor("dst"), options...);
    r.run(function);
}

template <typename Function, typename... Options>
void weighted(Request &r, const TensorShape &shape, const Options &...options) {
    r.declare("dst", shape);
    require(Function::validate(r.info("src"), r.info("other"), r.info("bias"), r.info("dst"), options...));
    Function function;
    function.configure(r.tensor("src"), r.tensor("other"), r.tensor("bias"), r.tensor("dst"), options...);
    r.run(function);
}

GEMMLowpOutputStageInfo output_stage_info(Request &r) {
    const std::map<std::string, GEMMLowpOutputStageType> stages = {
        {"quantize_down", GEMMLowpOutputStageType::QUANTIZE_DOWN},
        {"quantize_down_fixedpoint", GEMMLowpOutputStageType::QUANTIZE_DOWN_FIXEDPOINT},
        {"quantize_down_float", GEMMLowpOutputStageType::QUANTIZE_DOWN_FLOAT}};
    GEMMLowpOutputStageInfo info;
    info.type = stages.at(r.words.at("stage"));
    info.output_data_type = kTypes.at(split(r.words.at("dst"), ':')[0]);
    if (info.type == GEMMLowpOutputStageType::QUANTIZE_DOWN_FLOAT) info.gemmlowp_real_multiplier = std::stod(r.words.at("multiplier"));
    else info.gemmlowp_multiplier = r.integer("multiplier");
    info.gemmlowp_shift = r.integer("shift");
    info.gemmlowp_offset = r.integer("offset");
    info.gemmlowp_min_bound = r.integer("min_bound");
    info.gemmlowp_max_bound = r.integer("max_bound");
    return info;
}

// The library has some arithmetic only as a function on one value. This maps it over the tensor.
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

void run_scalar_function(Request &r, const std::string &name) {
    const auto quant = [&](const char *tensor) { return r.info(tensor)->quantization_info(); };
    if (name == "quantize_qsymm8") {
        each_element<float, int8_t>(r, [&](float v, size_t) { return quantize_qsymm8(v, quant("dst")); });
    } else if (name == "quantize_qsymm16") {
        each_element<float, int16_t>(r, [&](float v, size_t) { return quantize_qsymm16(v, quant("dst")); });
    } else if (name == "quantize_qsymm8_per_channel") {
        each_element<float, int8_t>(r, [&](float v, size_t c) { return quantize_qsymm8_per_channel(v, quant("dst"), c); });
    } else if (name == "dequantize_qasymm16") {
        each_element<uint16_t, float>(r, [&](uint16_t v, size_t) { return dequantize_qasymm16(v, quant("src")); });
    } else if (name == "quantize_multiplier") {  // column 0 gets the multiplier, column 1 the shift
        each_element<float, int32_t>(r, [&](float v, size_t column) {
            int32_t result[2];
            require(quantization::calculate_quantized_multiplier(v, &result[0], &result[1], true));
            return result[column];
        });
    } else {
        throw std::runtime_error("unknown op " + name);
    }
}

void dispatch(Request &r) {
    const std::string op = r.words.at("op");
    const ITensorInfo &src = *r.info("src");
    TensorShape shape = src.tensor_shape();

    if (op == "output_stage") {
        binary<BACKEND(GEMMLowpOutputStage)>(r, "bias", shape, output_stage_info(r));
    } else if (op == "quantize") {
        unary<BACKEND(QuantizationLayer)>(r, shape);
    } else if (op == "dequantize") {
        unary<BACKEND(DequantizationLayer)>(r, shape);
    } else if (op == "depth_convert") {
        unary<BACKEND(DepthConvertLayer)>(r, shape, r.policy(), static_cast<uint32_t>(r.integer("shift")));
    } else if (op == "pool2d") {
        const std::map<std::string, PoolingType> kinds = {{"max", PoolingType::MAX}, {"avg", PoolingType::AVG}, {"l2", PoolingType::L2}};
        const PoolingLayerInfo info(kinds.at(r.words.at("kind")), r.size("size"), r.layout(), r.pad_stride(), r.integer("exclude_padding"));
        unary<BACKEND(PoolingLayer)>(r, shapes::compute_pool_shape(src, info), info);
    } else if (op == "deconv2d") {
        const ITensorInfo &weights = *r.info("other");
        const size_t x = get_data_layout_dimension_index(r.layout(), DataLayoutDimension::WIDTH);
        const auto size = deconvolution_output_dimensions(src.dimension(x), src.dimension(x + 1), weights.dimension(x), weights.dimension(x + 1), r.pad_stride());
        weighted<BACKEND(DeconvolutionLayer)>(r, shapes::compute_deconvolution_output_shape(size, src, weights), r.pad_stride());
    } else if (op == "conv2d" || op == "depthwise_conv2d") {
        const ITensorInfo &weights = *r.info("other");
        const size_t x = get_data_layout_dimension_index(r.layout(), DataLayoutDimension::WIDTH);
        const size_t channel = get_data_layout_dimension_index(r.layout(), DataLayoutDimension::CHANNEL);
        const auto size = scaled_dimensions(src.dimension(x), src.dimension(x + 1), weights.dimension(x), weights.dimension(x + 1), r.pad_stride(), r.size("dilation"));
        shape.set(x, size.first).set(x + 1, size.second).set(channel, weights.dimension(op == "conv2d" ? 3 : channel));
        const unsigned depth_multiplier = weights.dimension(channel) / src.dimension(channel);
        if (op == "conv2d") weighted<BACKEND(ConvolutionLayer)>(r, shape, r.pad_stride(), WeightsInfo(), r.size("dilation"), r.activation());
        else weighted<BACKEND(DepthwiseConvolutionLayer)>(r, shape, r.pad_stride(), depth_multiplier, r.activation(), r.size("dilation"));
    } else if (op == "matmul") {
        weighted<BACKEND(GEMMLowpMatrixMultiplyCore)>(r, shape.set(0, r.info("other")->dimension(0)));
    } else if (op == "fully_connected") {
        FullyConnectedLayerInfo info;
        info.activation_info = r.activation();
        weighted<BACKEND(FullyConnectedLayer)>(r, shape.set(0, r.info("other")->dimension(1)), info);
    } else if (op == "add") {
        binary<BACKEND(ArithmeticAddition)>(r, "other", TensorShape::broadcast_shape(shape, r.info("other")->tensor_shape()), ConvertPolicy::SATURATE);
    } else if (op == "softmax") {
        unary<BACKEND(SoftmaxLayer)>(r, shape, static_cast<float>(std::stod(r.words.at("beta"))));
    } else if (op == "upsample2d") {
        const size_t x = get_data_layout_dimension_index(r.layout(), DataLayoutDimension::WIDTH);
        const PadStrideInfo info = r.pad_stride();
        shape.set(x, (src.dimension(x) - 1) * info.stride().first + 1 + info.pad_left() + info.pad_right());
        shape.set(x + 1, (src.dimension(x + 1) - 1) * info.stride().second + 1 + info.pad_top() + info.pad_bottom());
        r.declare("dst", shape);
#ifdef OPENCL
        CLDeconvolutionLayerUpsample function;
#else
        CPPUpsample function;
#endif
        function.configure(r.tensor("src"), r.tensor("dst"), info);
        r.run(function);
    } else {
        run_scalar_function(r, op);
    }
}
