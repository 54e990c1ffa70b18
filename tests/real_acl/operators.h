// Maps a request onto the library's operators.
#pragma once
#include "arm_compute/core/utils/misc/ShapeCalculator.h"
#include "arm_compute/runtime/CPP/functions/CPPUpsample.h"
#include "functions.h"
#include "scalar_functions.h"

namespace shapes = arm_compute::misc::shape_calculator;

TensorShape source_shape(Request &r) { return r.info("src")->tensor_shape(); }
TensorShape broadcast_shape(Request &r) { return TensorShape::broadcast_shape(source_shape(r), r.info("other")->tensor_shape()); }

GEMMLowpOutputStageInfo output_stage_info(Request &r) {
    const std::map<std::string, GEMMLowpOutputStageType> stages = {
        {"quantize_down", GEMMLowpOutputStageType::QUANTIZE_DOWN},
        {"quantize_down_fixedpoint", GEMMLowpOutputStageType::QUANTIZE_DOWN_FIXEDPOINT},
        {"quantize_down_float", GEMMLowpOutputStageType::QUANTIZE_DOWN_FLOAT}};
    GEMMLowpOutputStageInfo info;
    info.type = stages.at(r.words.at("stage"));
    info.output_data_type = kTypes.at(split(r.words.at("dst"), ':')[0]);
    if (info.type == GEMMLowpOutputStageType::QUANTIZE_DOWN_FLOAT) info.gemmlowp_real_multiplier = r.real("multiplier");
    else info.gemmlowp_multiplier = r.integer("multiplier");
    info.gemmlowp_shift = r.integer("shift");
    info.gemmlowp_offset = r.integer("offset");
    info.gemmlowp_min_bound = r.integer("min_bound");
    info.gemmlowp_max_bound = r.integer("max_bound");
    return info;
}

void output_stage(Request &r) { binary<BACKEND(GEMMLowpOutputStage)>(r, "bias", source_shape(r), output_stage_info(r)); }
void quantize(Request &r) { unary<BACKEND(QuantizationLayer)>(r, source_shape(r)); }
void dequantize(Request &r) { unary<BACKEND(DequantizationLayer)>(r, source_shape(r)); }
void depth_convert(Request &r) { unary<BACKEND(DepthConvertLayer)>(r, source_shape(r), r.policy(), 0u); }
void softmax(Request &r) { unary<BACKEND(SoftmaxLayer)>(r, source_shape(r), r.real("beta")); }
void activation(Request &r) { unary<BACKEND(ActivationLayer)>(r, source_shape(r), r.activation()); }

void add(Request &r) {
    binary<BACKEND(ArithmeticAddition)>(r, "other", broadcast_shape(r), ConvertPolicy::SATURATE, r.activation());
}

void subtract(Request &r) {
    binary<BACKEND(ArithmeticSubtraction)>(r, "other", broadcast_shape(r), ConvertPolicy::SATURATE, r.activation());
}

void multiply(Request &r) {
    binary<BACKEND(PixelWiseMultiplication)>(r, "other", broadcast_shape(r), 1.f, ConvertPolicy::SATURATE, RoundingPolicy::TO_ZERO, r.activation());
}

void pool2d(Request &r) {
    const std::map<std::string, PoolingType> kinds = {{"max", PoolingType::MAX}, {"avg", PoolingType::AVG}, {"l2", PoolingType::L2}};
    const PoolingLayerInfo info(kinds.at(r.words.at("kind")), r.size("size"), r.layout(), r.pad_stride(), r.integer("exclude_padding"));
    unary<BACKEND(PoolingLayer)>(r, shapes::compute_pool_shape(*r.info("src"), info), info);
}

void upsample2d(Request &r) {
    const size_t x = r.width_axis();
    const PadStrideInfo info = r.pad_stride();
    TensorShape shape = source_shape(r);
    shape.set(x, (r.info("src")->dimension(x) - 1) * info.stride().first + 1 + info.pad_left() + info.pad_right());
    shape.set(x + 1, (r.info("src")->dimension(x + 1) - 1) * info.stride().second + 1 + info.pad_top() + info.pad_bottom());
    r.declare("dst", shape);
#ifdef OPENCL
    CLDeconvolutionLayerUpsample function;
#else
    CPPUpsample function;
#endif
    function.configure(r.tensor("src"), r.tensor("dst"), info);
    r.run(function);
}

void resize2d(Request &r) {
    const auto kind = r.words.at("kind") == "nearest" ? InterpolationPolicy::NEAREST_NEIGHBOR : InterpolationPolicy::BILINEAR;
    const auto sampling = r.integer("half_pixel") ? SamplingPolicy::CENTER : SamplingPolicy::TOP_LEFT;
    const ScaleKernelInfo info(kind, BorderMode::REPLICATE, PixelValue(), sampling, false, r.integer("align_corners"));
    const size_t x = r.width_axis();
    unary<BACKEND(Scale)>(r, source_shape(r).set(x, r.size("size").x()).set(x + 1, r.size("size").y()), info);
}

size_t channel_axis(Request &r) { return get_data_layout_dimension_index(r.layout(), DataLayoutDimension::CHANNEL); }

TensorShape convolved_shape(Request &r, size_t channels) {
    const ITensorInfo &src = *r.info("src"), &weights = *r.info("other");
    const size_t x = r.width_axis();
    const auto size = scaled_dimensions(src.dimension(x), src.dimension(x + 1), weights.dimension(x), weights.dimension(x + 1), r.pad_stride(), r.size("dilation"));
    return source_shape(r).set(x, size.first).set(x + 1, size.second).set(channel_axis(r), channels);
}

void conv2d(Request &r) {
    const TensorShape shape = convolved_shape(r, r.info("other")->dimension(3));
    if (r.words["method"] == "gemm") weighted<BACKEND(GEMMConvolutionLayer)>(r, shape, r.pad_stride(), WeightsInfo(), r.size("dilation"), r.activation());
    else weighted<BACKEND(ConvolutionLayer)>(r, shape, r.pad_stride(), WeightsInfo(), r.size("dilation"), r.activation());
}

void depthwise_conv2d(Request &r) {
    const size_t channels = r.info("other")->dimension(channel_axis(r));
    const unsigned depth_multiplier = channels / r.info("src")->dimension(channel_axis(r));
    weighted<BACKEND(DepthwiseConvolutionLayer)>(r, convolved_shape(r, channels), r.pad_stride(), depth_multiplier, r.activation(), r.size("dilation"));
}

void deconv2d(Request &r) {
    const ITensorInfo &src = *r.info("src"), &weights = *r.info("other");
    const size_t x = r.width_axis();
    const auto size = deconvolution_output_dimensions(src.dimension(x), src.dimension(x + 1), weights.dimension(x), weights.dimension(x + 1), r.pad_stride());
    weighted<BACKEND(DeconvolutionLayer)>(r, shapes::compute_deconvolution_output_shape(size, src, weights), r.pad_stride());
}

void matmul(Request &r) { weighted<BACKEND(GEMMLowpMatrixMultiplyCore)>(r, source_shape(r).set(0, r.info("other")->dimension(0))); }

void fully_connected(Request &r) {
    FullyConnectedLayerInfo info;
    info.activation_info = r.activation();
    weighted<BACKEND(FullyConnectedLayer)>(r, source_shape(r).set(0, r.info("other")->dimension(1)), info);
}

// The word `axis` counts as the library does, from the innermost axis. So does `axes` of a mean.
void concatenate(Request &r) {
#ifdef OPENCL
    std::vector<const ICLTensor *> tensors;
#else
    std::vector<const ITensor *> tensors;
#endif
    std::vector<const ITensorInfo *> infos;
    const size_t axis = r.integer("axis");
    size_t length = 0;
    for (const auto &name : r.inputs) {
        tensors.push_back(r.tensor(name));
        infos.push_back(r.info(name));
        length += r.info(name)->dimension(axis);
    }
    r.declare("dst", source_shape(r).set(axis, length));
    BACKEND(ConcatenateLayer) function;
    require(function.validate(infos, r.info("dst"), axis));
    function.configure(tensors, r.tensor("dst"), axis);
    r.run(function);
}

void mean(Request &r) {
    TensorShape shape = source_shape(r);
    Coordinates axes;
    for (const int axis : numbers<int>(r.words.at("axes"))) {
        axes.set(axes.num_dimensions(), axis);
        shape.set(axis, 1, false);
    }
    r.declare("dst", shape);
    auto function = make<BACKEND(ReduceMean)>();
    require(function.validate(r.info("src"), axes, true, r.info("dst")));
    function.configure(r.tensor("src"), axes, true, r.tensor("dst"));
    r.run(function);
}

// src holds the scores, other the deltas and bias the anchors. The library declares the three outputs itself.
void generate_proposals(Request &r) {
    const Size2D image = r.size("image_size");
    const GenerateProposalsInfo info(image.x(), image.y(), 1.f, r.real("spatial_scale"), r.integer("pre_nms"), r.integer("post_nms"),
                                     r.real("nms_threshold"), r.real("min_size"));
    r.outputs = {"boxes", "scores", "count"};
    AnyTensor *boxes = &r.tensors["boxes"], *scores = &r.tensors["scores"], *count = &r.tensors["count"];
    auto function = make<BACKEND(GenerateProposalsLayer)>();
    require(function.validate(r.info("src"), r.info("other"), r.info("bias"), boxes->info(), scores->info(), count->info(), info));
    function.configure(r.tensor("src"), r.tensor("other"), r.tensor("bias"), boxes, scores, count, info);
    r.run(function);
}

#define NAMED(function) {#function, function}
const std::map<std::string, void (*)(Request &)> kOperators = {
    NAMED(output_stage),    NAMED(quantize),          NAMED(dequantize), NAMED(depth_convert),    NAMED(softmax),
    NAMED(activation),      NAMED(add),               NAMED(subtract),   NAMED(multiply),         NAMED(pool2d),
    NAMED(upsample2d),      NAMED(resize2d),          NAMED(conv2d),     NAMED(depthwise_conv2d), NAMED(deconv2d),
    NAMED(fully_connected), NAMED(matmul),            NAMED(mean),       NAMED(concatenate),      NAMED(generate_proposals),
    NAMED(scalar_quantize), NAMED(scalar_dequantize), NAMED(quantize_multiplier)};
