// One request: a line of key=value words, then the bytes of each input tensor in the order src, other, bias.
// A tensor word is TYPE:shape:scales:offset, its shape in NumPy order.
#pragma once
#include <cstring>
#include <iostream>
#include <map>
#include <sstream>

#include "backend.h"

const std::map<std::string, DataType> kTypes = {
    {"U8", DataType::U8},           {"S8", DataType::S8},
    {"U16", DataType::U16},         {"S16", DataType::S16},
    {"U32", DataType::U32},         {"S32", DataType::S32},
    {"F16", DataType::F16},         {"F32", DataType::F32},
    {"QASYMM8", DataType::QASYMM8}, {"QASYMM8_SIGNED", DataType::QASYMM8_SIGNED},
    {"QSYMM8", DataType::QSYMM8},   {"QSYMM8_PER_CHANNEL", DataType::QSYMM8_PER_CHANNEL},
    {"QSYMM16", DataType::QSYMM16}, {"QASYMM16", DataType::QASYMM16}};

std::vector<std::string> split(const std::string &text, char separator) {
    std::vector<std::string> parts;
    std::istringstream stream(text);
    for (std::string part; std::getline(stream, part, separator);) parts.push_back(part);
    return parts;
}

template <typename T>
std::vector<T> numbers(const std::string &text) {
    std::vector<T> values;
    for (const auto &part : split(text, ',')) values.push_back(static_cast<T>(std::stod(part)));
    return values;
}

// Calls visit(pointer, bytes) for each row, so that any padding the library adds is skipped.
template <typename Visit>
void for_each_row(AnyTensor &tensor, Visit visit) {
#ifdef OPENCL
    tensor.map();
#endif
    Window window;
    window.use_tensor_dimensions(tensor.info()->tensor_shape(), Window::DimY);
    Iterator row(&tensor, window);
    const size_t bytes = tensor.info()->dimension(0) * tensor.info()->element_size();
    execute_window_loop(window, [&](const Coordinates &) { visit(reinterpret_cast<char *>(row.ptr()), bytes); }, row);
#ifdef OPENCL
    tensor.unmap();
#endif
}

struct Request {
    std::map<std::string, std::string> words;
    std::map<std::string, std::string> payloads;
    std::map<std::string, AnyTensor> tensors;

    explicit Request(const std::string &line) {
        for (const auto &word : split(line, ' ')) words[word.substr(0, word.find('='))] = word.substr(word.find('=') + 1);
        for (const char *name : {"src", "other", "bias"}) {
            if (!words.count(name)) continue;
            const auto dims = numbers<size_t>(split(words[name], ':')[1]);
            TensorShape shape;
            for (size_t i = 0; i < dims.size(); ++i) shape.set(i, dims[dims.size() - 1 - i]);
            declare(name, shape);
            payloads[name].resize(info(name)->total_size());
            std::cin.read(&payloads[name][0], payloads[name].size());
        }
    }

    void declare(const std::string &name, const TensorShape &shape) {
        const auto fields = split(words.at(name), ':');
        const DataType type = kTypes.at(fields[0]);
        const auto scales = numbers<float>(fields[2]);
        TensorInfo declared(shape, 1, type, layout());
        if (type == DataType::QSYMM8_PER_CHANNEL) declared.set_quantization_info(QuantizationInfo(scales));
        else if (!scales.empty()) declared.set_quantization_info(QuantizationInfo(scales[0], std::stoi(fields[3])));
        tensors[name].allocator()->init(declared);
    }

    AnyTensor *tensor(const std::string &name) { return tensors.count(name) ? &tensors[name] : nullptr; }
    ITensorInfo *info(const std::string &name) { return tensor(name) ? tensor(name)->info() : nullptr; }
    int integer(const std::string &name) { return std::stoi(words.at(name)); }
    DataLayout layout() { return words["layout"] == "NHWC" ? DataLayout::NHWC : DataLayout::NCHW; }
    ConvertPolicy policy() { return words.at("policy") == "wrap" ? ConvertPolicy::WRAP : ConvertPolicy::SATURATE; }

    Size2D size(const std::string &name) {
        const auto height_width = numbers<size_t>(words.at(name));
        return Size2D(height_width[1], height_width[0]);
    }

    PadStrideInfo pad_stride() {
        const auto pad = numbers<unsigned>(words.at("padding"));  // top, bottom, left, right
        const auto rounding = words["ceil_mode"] == "1" ? DimensionRoundingType::CEIL : DimensionRoundingType::FLOOR;
        return PadStrideInfo(size("stride").x(), size("stride").y(), pad[2], pad[3], pad[0], pad[1], rounding);
    }

    ActivationLayerInfo activation() {
        using Function = ActivationLayerInfo::ActivationFunction;
        if (words["activation"] == "relu") return ActivationLayerInfo(Function::RELU);
        if (words["activation"] == "relu6") return ActivationLayerInfo(Function::BOUNDED_RELU, 6.f);
        return ActivationLayerInfo();
    }

    void load() {
        for (auto &[name, tensor] : tensors) tensor.allocator()->allocate();
        for (auto &[name, payload] : payloads) {
            const char *from = payload.data();
            for_each_row(tensors[name], [&](char *row, size_t bytes) { std::memcpy(row, from, bytes), from += bytes; });
        }
    }

    template <typename Function>
    void run(Function &function) {
        load();
        function.run();
    }
};
