// `_core.Launcher`: runs a model on the tensors of a library that has DLPack's C exchange API, at a
// few dozen nanoseconds for each. A port of the model is a tensor's axes in the order that memory
// has them, so a transposed or channels-last tensor is read where it lies.
#include "python/bindings/Casters.h"
#include "python/bindings/Exchange.h"
#include "python/bindings/ResultPool.h"
#include "python/bindings/Runner.h"
#include "runtime/DLPack.h"
#include "runtime/cpu/ThreadPool.h"

#include <algorithm>
#include <nanobind/stl/shared_ptr.h>

namespace plait::python {
namespace {

using namespace nb::literals;
using array::Ints;

void checkStatus(int status) {
  if (status != 0)
    throw nb::python_error();
}

/// The views of one call. They point into `axes`, which therefore never grows.
struct Views {
  Views(size_t count, size_t rankSum) {
    all.reserve(count);
    axes.reserve(2 * rankSum);
  }

  TensorView of(DLTensor tensor, const Ints &order) {
    if (tensor.ndim != std::ssize(order))
      throw Error("a tensor has {} axes, but the code was compiled for {}", tensor.ndim,
                  order.size());
    for (int64_t **list : {&tensor.shape, &tensor.strides}) {
      const int64_t *logical = std::exchange(*list, axes.data() + axes.size());
      for (int64_t axis : order)
        axes.push_back(logical[axis]);
    }
    return viewOf(tensor);
  }

  std::vector<TensorView> all;
  Ints axes;
};

class Launcher {
public:
  Launcher(std::shared_ptr<Runner> runner, nb::handle type, std::vector<Ints> inputOrders,
           std::vector<Ints> outputOrders, std::vector<nb::object> allocators,
           uintptr_t parallelFor)
      : runner(std::move(runner)), type(nb::borrow(type)),
        api(static_cast<const DLPackExchangeAPI *>(
            nb::cast<nb::capsule>(type.attr("__dlpack_c_exchange_api__")).data())),
        inputOrders(std::move(inputOrders)), outputOrders(std::move(outputOrders)),
        allocators(std::move(allocators)), tiedInputs(this->outputOrders.size(), -1),
        // NOLINTNEXTLINE(performance-no-int-to-ptr)
        parallelFor(reinterpret_cast<BorrowedThreads::ParallelFor>(parallelFor)) {
    if (api->header.version.major != DLPACK_MAJOR_VERSION)
      throw Error("the tensors are of DLPack {}", api->header.version.major);
    const Executable &compiled = this->runner->executable();
    for (size_t i = 0; i < compiled.inputs.size(); ++i)
      if (int64_t output = compiled.inputs[i].tiedOutput; output >= 0)
        tiedInputs.at(output) = static_cast<int64_t>(i);
    for (const Ints &order : this->inputOrders)
      rankSum += order.size();
    for (const Ints &order : this->outputOrders)
      rankSum += order.size();
  }

  std::vector<nb::object> run(const nb::tuple &tensors, int threads) {
    if (tensors.size() != inputOrders.size())
      throw Error("the model takes {} inputs, not {}", inputOrders.size(), tensors.size());
    if (threads != runner->chosenThreads())
      runner = std::make_shared<Runner>(runner->executable(), threads);
    std::shared_ptr<Runner> held = runner; // Another thread may replace it.
    auto context = held->borrowContext();

    Views views(inputOrders.size() + outputOrders.size(), rankSum);
    for (size_t i = 0; i < inputOrders.size(); ++i)
      views.all.push_back(views.of(describe(tensors[i]), inputOrders[i]));
    std::span<const TensorView> inputs(views.all.data(), inputOrders.size());
    context->planFor(inputs);

    std::vector<nb::object> results(outputOrders.size());
    auto prepare = [&](size_t i) {
      results[i] =
          tiedInputs[i] >= 0 ? tensors[tiedInputs[i]] : allocate(i, context->plannedSizes(i));
      return views.of(describe(results[i]), outputOrders[i]);
    };
    for (size_t i = 0; i < results.size(); ++i)
      views.all.push_back(held->executable().outputs[i].isLate() ? Context::kDeferred : prepare(i));
    void *stream = nullptr;
    if (isOnGpu(views.all))
      checkStatus(api->current_work_stream(kDLCUDA, 0, &stream));
    {
      nb::gil_scoped_release release;
      BorrowedThreads borrowed(parallelFor);
      context->run(inputs, std::span(views.all).subspan(inputs.size()), stream);
    }
    for (size_t i = 0; i < results.size(); ++i)
      if (!results[i])
        context->collect(i, prepare(i));
    return results;
  }

private:
  DLTensor describe(nb::handle tensor) const {
    if (!PyType_IsSubtype(Py_TYPE(tensor.ptr()), reinterpret_cast<PyTypeObject *>(type.ptr())))
      throw Error("a {} is not a {}", nb::inst_name(tensor).c_str(), nb::type_name(type).c_str());
    DLTensor described{}; // NOLINT(bugprone-invalid-enum-default-initialization)
    checkStatus(api->dltensor_from_py_object_no_sync(tensor.ptr(), &described));
    return described;
  }

  nb::object allocate(size_t output, std::span<const int64_t> planned) const {
    const Ints &order = outputOrders[output];
    Ints sizes(order.size()), strides(order.size());
    int64_t stride = 1;
    for (size_t i = order.size(); i-- > 0; stride *= std::max<int64_t>(planned[i], 1)) {
      sizes[order[i]] = planned[i];
      strides[order[i]] = stride;
    }
    if (!allocators[output].is_none())
      return allocators[output](sizes, strides);

    SharedTensor memory =
        shareArray(allocateResult(runner->executable().outputs[output].dtype, planned));
    TensorView view = memory.view();
    view.sizes = sizes;
    view.strides = strides.data();
    void *tensor = nullptr;
    checkStatus(api->managed_tensor_to_py_object_no_sync(
        toDLPack(SharedTensor(view, std::make_shared<SharedTensor>(memory))), &tensor));
    return adopt(static_cast<PyObject *>(tensor));
  }

  std::shared_ptr<Runner> runner;
  nb::object type;
  const DLPackExchangeAPI *api;
  std::vector<Ints> inputOrders, outputOrders;
  std::vector<nb::object> allocators;
  Ints tiedInputs;
  BorrowedThreads::ParallelFor parallelFor;
  size_t rankSum = 0;
};

} // namespace

void bindLauncher(nb::module_ &module) {
  nb::class_<Launcher>(module, "Launcher", "Runs a model on the tensors of another library.")
      .def(nb::init<std::shared_ptr<Runner>, nb::handle, std::vector<Ints>, std::vector<Ints>,
                    std::vector<nb::object>, uintptr_t>(),
           "runner"_a, "tensor_type"_a, "input_orders"_a, "output_orders"_a, "allocators"_a,
           "parallel_for"_a,
           "An order lists a tensor's axes from the outermost in memory. An allocator takes sizes "
           "and strides, and None stands for Plait's own pool. `parallel_for` is the address of "
           "the library's, or 0.")
      .def("run", &Launcher::run, "tensors"_a, "threads"_a);
}

} // namespace plait::python
