// The ways to validate, configure and run one of the library's functions.
#pragma once
#include "request.h"

// The library has its asserts compiled out, so validate() must come before configure().
void require(const Status &status) {
    if (!status) throw std::runtime_error(status.error_description());
}

// The default constructors in 24.11's headers call a factory of memory managers that the build of 53.2 lacks.
template <typename Function>
Function make() {
    using Manager = std::shared_ptr<IMemoryManager>;
    if constexpr (std::is_constructible_v<Function, Manager>) return Function(Manager());
    else return Function();
}

template <typename Function, typename... Options>
void unary(Request &r, const TensorShape &shape, const Options &...options) {
    r.declare("dst", shape);
    require(Function::validate(r.info("src"), r.info("dst"), options...));
    auto function = make<Function>();
    function.configure(r.tensor("src"), r.tensor("dst"), options...);
    r.run(function);
}

// An operator of two inputs: `second` names the request's tensor that serves as the second one.
template <typename Function, typename... Options>
void binary(Request &r, const char *second, const TensorShape &shape, const Options &...options) {
    r.declare("dst", shape);
    require(Function::validate(r.info("src"), r.info(second), r.info("dst"), options...));
    auto function = make<Function>();
    function.configure(r.tensor("src"), r.tensor(second), r.tensor("dst"), options...);
    r.run(function);
}

template <typename Function, typename... Options>
void weighted(Request &r, const TensorShape &shape, const Options &...options) {
    r.declare("dst", shape);
    require(Function::validate(r.info("src"), r.info("other"), r.info("bias"), r.info("dst"), options...));
    auto function = make<Function>();
    function.configure(r.tensor("src"), r.tensor("other"), r.tensor("bias"), r.tensor("dst"), options...);
    r.run(function);
}
