// To add an op, add its line to the table. Its signature follows from the function's type.
#include "api/c/Ops.h"

#include "api/c/Arguments.h"
#include "frontend/array/Ops.h"

#include <fmt/ranges.h>
#include <map>
#include <ranges>

namespace plait::c {
namespace {

using namespace array;
using std::optional;

struct Op {
  /// `names` has those of the parameters, with spaces between them. A function may take the graph
  /// before them.
  template <typename Result, typename... Args>
  Op(Result (*function)(Args...), std::string_view names)
      : Op(std::type_identity<Result(std::remove_cvref_t<Args>...)>(), names,
           [function](Graph &, auto &...values) { return function(values...); }) {}
  template <typename Result, typename... Args>
  Op(Result (*function)(Graph &, Args...), std::string_view names)
      : Op(std::type_identity<Result(std::remove_cvref_t<Args>...)>(), names, function) {}

  template <typename Result, typename... Args>
  Op(std::type_identity<Result(Args...)>, std::string_view names, auto function)
      : names(names), types{{Parameter<Args>::kName, kIsOptional<Args>}...},
        result(Parameter<Result>::kName),
        call([function](plait_graph &graph, const plait_argument *next) {
          std::tuple<Args...> values{Parameter<Args>::read(graph, *next++)...};
          return Arrays{
              std::apply([&](auto &...all) { return function(graph.graph, all...); }, values)};
        }) {}

  std::string signature(std::string_view name) const {
    std::vector<std::string> parameters;
    for (auto word : std::views::split(names, ' ')) {
      auto [type, isOptional] = types.at(parameters.size());
      parameters.push_back(fmt::format("{}{}: {}", std::string_view(word.begin(), word.end()),
                                       isOptional ? "?" : "", type));
    }
    return fmt::format("{}({}) -> {}", name, fmt::join(parameters, ", "), result);
  }

  std::string_view names;
  std::vector<std::pair<std::string_view, bool>> types;
  std::string_view result;
  std::function<Arrays(plait_graph &, const plait_argument *)> call;
};

using Table = std::map<std::string_view, Op>;
template <typename Function> using Family = std::vector<std::pair<std::string_view, Function *>>;

template <typename Function>
void addFamily(Table &table, std::string_view names, const Family<Function> &family) {
  for (auto [name, function] : family)
    table.emplace(name, Op(function, names));
}

template <typename T>
T choose(std::string_view name, const std::map<std::string_view, T> &choices) {
  if (!choices.contains(name))
    throw Error("'{}' is none of '{}'", name, fmt::join(std::views::keys(choices), "', '"));
  return choices.at(name);
}

Reduction reductionOf(optional<std::string_view> name) {
  return choose<Reduction>(name.value_or("replace"), {{"replace", Reduction::Replace},
                                                      {"add", Reduction::Add},
                                                      {"multiply", Reduction::Mul},
                                                      {"min", Reduction::Min},
                                                      {"max", Reduction::Max}});
}

Window arrange(Window window, const optional<Ints> &strides, const optional<Shape> &low,
               const optional<Shape> &high, const optional<Ints> &dilations) {
  window.strides = strides.value_or(window.strides);
  window.dilations = dilations.value_or(window.dilations);
  window.padding.low = low.value_or(window.padding.low);
  window.padding.high = high.value_or(window.padding.low);
  return window;
}

template <auto Convolve>
Array convolution(Array x, Array weights, const optional<Ints> &strides, const optional<Shape> &low,
                  const optional<Shape> &high, const optional<Ints> &dilations,
                  optional<int64_t> groups) {
  return Convolve(x, weights, arrange(windowOf(weights), strides, low, high, dilations),
                  groups.value_or(1));
}

template <bool IsMax>
Array pool(Array x, const Ints &sizes, const optional<Ints> &strides, const optional<Shape> &low,
           const optional<Shape> &high) {
  Window window = arrange(Window(sizes), strides.value_or(sizes), low, high, std::nullopt);
  return IsMax ? maxPool(x, window) : averagePool(x, window, /*countPadding=*/true);
}

Array resizeAxes(Array x, const Ints &axes, const Shape &sizes, std::string_view interpolation,
                 bool alignCorners) {
  if (axes.size() != sizes.size())
    throw Error("there are {} axes and {} sizes", axes.size(), sizes.size());
  std::vector<ResizedAxis> resized;
  for (size_t i = 0; i < axes.size(); ++i)
    resized.push_back({axes[i], sizes[i]});
  return resize(x, resized,
                {choose<Interpolation>(interpolation, {{"nearest", Interpolation::Nearest},
                                                       {"linear", Interpolation::Linear},
                                                       {"cubic", Interpolation::Cubic}}),
                 alignCorners ? Alignment::Corners : Alignment::Centers});
}

Arrays joined(Arrays first, const Arrays &second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

Arrays loopWhile(const Body &test, const Body &body, const Arrays &carried) {
  auto holds = [&](const Arrays &xs) {
    Arrays results = test(xs);
    if (results.size() != 1)
      throw Error("a loop's test has 1 result, not {}", results.size());
    return results.front();
  };
  return whileLoop(holds, body, carried);
}

/// The body's arguments and results, and those of the whole, start with what is carried.
Arrays scanOver(const Body &body, const Arrays &carried, const Arrays &sequences,
                const optional<Expr> &length, bool reverse) {
  auto step = [&](const Arrays &xs, const Arrays &items) {
    Arrays results = body(joined(xs, items));
    auto firstOutput = results.begin() + std::min(std::ssize(xs), std::ssize(results));
    return Step{{results.begin(), firstOutput}, {firstOutput, results.end()}};
  };
  Step last = scan(step, carried, sequences, length, reverse);
  return joined(last.carried, last.outputs);
}

// clang-format off
void addFamilies(Table &table) {
  addFamily<Array(Array)>(table, "x", {
      {"abs", abs}, {"arccos", arccos}, {"arccosh", arccosh}, {"arcsin", arcsin},
      {"arcsinh", arcsinh}, {"arctan", arctan}, {"arctanh", arctanh}, {"bitwise_not", bitwiseNot},
      {"ceil", ceil}, {"cos", cos}, {"cosh", cosh}, {"erf", erf}, {"exp", exp}, {"expm1", expm1},
      {"floor", floor}, {"hard_swish", hardSwish}, {"isfinite", isFinite}, {"isinf", isInf},
      {"isnan", isNan}, {"log", log}, {"log1p", log1p}, {"mish", mish}, {"negative", negative},
      {"reciprocal", reciprocal}, {"relu", relu}, {"round", round}, {"sigmoid", sigmoid},
      {"sign", sign}, {"silu", silu}, {"sin", sin}, {"sinh", sinh}, {"softplus", softplus},
      {"softsign", softsign}, {"sqrt", sqrt}, {"square", square}, {"stop_gradient", stopGradient},
      {"tan", tan}, {"tanh", tanh}, {"watch", watch}});
  addFamily<Array(const Operand &, const Operand &)>(table, "a b", {
      {"add", add}, {"arctan2", arctan2}, {"bitwise_and", bitwiseAnd}, {"bitwise_or", bitwiseOr},
      {"bitwise_xor", bitwiseXor}, {"divide", divide}, {"equal", equal},
      {"floor_divide", floorDivide}, {"fmod", fmod}, {"greater", greater},
      {"greater_equal", greaterEqual}, {"left_shift", leftShift}, {"less", less},
      {"less_equal", lessEqual}, {"maximum", maximum}, {"minimum", minimum},
      {"multiply", multiply}, {"not_equal", notEqual}, {"power", power}, {"remainder", remainder},
      {"right_shift", rightShift}, {"subtract", subtract}});
  addFamily<Array(Array, const Ints &, bool)>(table, "x axes keep_dims", {
      {"logsumexp", logSumExp}, {"max", array::max}, {"mean", mean}, {"min", array::min},
      {"prod", prod}, {"sum", sum}, {"variance", variance}});
  addFamily<Array(Array, const Ints &)>(table, "x axes", {
      {"expand_dims", expandDims}, {"flip", flip}, {"squeeze", squeeze}, {"transpose", transpose}});
  addFamily<Array(Array, const Ints &, double)>(table, "x axes epsilon", {
      {"layer_norm", layerNorm}, {"rms_norm", rmsNorm}});
  addFamily<Array(Array, int64_t)>(table, "x axis", {
      {"log_softmax", logSoftmax}, {"softmax", softmax}});
  addFamily<Array(Array, int64_t, bool)>(table, "x axis descending", {
      {"argsort", argsort}, {"sort", array::sort}});
  addFamily<Array(Array, const Operand &)>(table, "x k", {{"tril", tril}, {"triu", triu}});
  addFamily<Array(Arrays, int64_t)>(table, "arrays axis", {
      {"concatenate", concatenate}, {"stack", stack}});
}

Table makeTable() {
  constexpr std::string_view kConvolution = "x weights strides pad_low pad_high dilations groups",
                             kPool = "x window strides pad_low pad_high";
  Table table{
      {"arange", {+[](Graph &graph, const Expr &size) { return arange(graph, size); }, "size"}},
      {"argmax", {+[](Array x, int64_t axis, bool keep) { return argmax(x, axis, keep); },
                  "x axis keep_dims"}},
      {"argmin", {+[](Array x, int64_t axis, bool keep) { return argmin(x, axis, keep); },
                  "x axis keep_dims"}},
      {"astype", {astype, "x dtype"}},
      {"attention", {+[](Array query, Array key, Array value, optional<Array> mask, bool causal,
                         optional<double> scale) {
                       return attention(query, key, value, {mask, causal, scale});
                     }, "query key value mask causal scale"}},
      {"average_pool", {pool<false>, kPool}},
      {"batch_norm", {batchNorm, "x mean variance scale bias epsilon"}},
      {"broadcast_to", {broadcastTo, "x shape"}},
      {"clip", {clip, "x low high"}},
      {"cond", {cond, "condition on_true on_false operands"}},
      {"conv", {convolution<conv>, kConvolution}},
      {"conv_transpose", {convolution<convTranspose>, kConvolution}},
      {"cumprod", {+[](Array x, int64_t axis) { return cumprod(x, axis); }, "x axis"}},
      {"cumsum", {+[](Array x, int64_t axis) { return cumsum(x, axis); }, "x axis"}},
      {"diagonal", {diagonal, "x offset axis1 axis2"}},
      {"einsum", {einsum, "equation operands"}},
      {"elu", {elu, "x alpha"}},
      {"eye", {eye, "rows columns k"}},
      {"full", {full, "shape value dtype"}},
      {"gather", {gather, "x indices axis"}},
      {"gelu", {gelu, "x approximate"}},
      {"gradient", {+[](Array y, const Arrays &watched) { return gradient(y, watched); },
                    "output watched"}},
      {"group_norm", {groupNorm, "x groups epsilon"}},
      {"leaky_relu", {leakyRelu, "x slope"}},
      {"matmul", {matmul, "a b"}},
      {"max_pool", {pool<true>, kPool}},
      {"narrow", {narrow, "x axis start count"}},
      {"one_hot", {oneHot, "indices depth axis"}},
      {"pad", {+[](Array x, const Shape &low, const Shape &high, optional<double> fill) {
                 return pad(x, {low, high}, scalar(x.graph(), fill.value_or(0), x.dtype()));
               }, "x low high fill"}},
      {"repeat", {repeat, "x repeats axis"}},
      {"reshape", {reshape, "x shape"}},
      {"resize", {resizeAxes, "x axes sizes interpolation align_corners"}},
      {"roll", {roll, "x shift axis"}},
      {"rotate", {array::rotate, "x cosines sines interleaved"}},
      {"scan", {scanOver, "body carried sequences length reverse"}},
      {"scatter", {+[](Array x, const Arrays &indices, Array updates, int64_t axis,
                       optional<std::string_view> reduction) {
                     return scatter(x, indices, updates, reductionOf(reduction), axis);
                   }, "x indices updates axis reduction"}},
      {"searchsorted", {searchsorted, "sorted values right"}},
      {"shape", {+[](Array x) { return sizeVector(x.graph(), x.shape()); }, "x"}},
      {"size", {+[](Array x, int64_t axis) { return sizeScalar(x.graph(), x.size(axis)); },
                "x axis"}},
      {"slice", {+[](Array x, int64_t axis, const Expr &start, const Expr &stop,
                     optional<int64_t> step) {
                   return slice(x, {{axis, start, stop, step.value_or(1)}});
                 }, "x axis start stop step"}},
      {"split", {split, "x sizes axis"}},
      {"swap_axes", {swapAxes, "x a b"}},
      {"take", {take, "x indices axis"}},
      {"take_along_axis", {takeAlongAxis, "x indices axis"}},
      {"tile", {tile, "x repeats"}},
      {"vjp", {+[](const Arrays &ys, const Arrays &cotangents, const Arrays &watched) {
                 return gradient(ys, cotangents, watched);
               }, "outputs cotangents watched"}},
      {"where", {where, "condition on_true on_false"}},
      {"while", {loopWhile, "test body carried"}},
  };
  addFamilies(table);
  return table;
}
// clang-format on

const Table &table() {
  static const Table &ops = *new Table(makeTable()); // Other threads may trace during an exit.
  return ops;
}

} // namespace

Arrays applyOp(plait_graph &graph, std::string_view name,
               std::span<const plait_argument> arguments) {
  auto found = table().find(name);
  if (found == table().end())
    throw Error("there is no op '{}'; plait_graph_list_ops has them all", name);
  const Op &op = found->second;
  std::vector<plait_argument> padded(arguments.begin(), arguments.end());
  padded.resize(op.types.size());
  try {
    if (arguments.size() > padded.size())
      throw WrongKind();
    return op.call(graph, padded.data());
  } catch (const WrongKind &) {
    throw Error("the arguments do not fit {}", op.signature(name));
  } catch (const Error &error) {
    throw Error("{}: {}", name, error.what());
  }
}

std::string listOps() {
  std::string text;
  for (const auto &[name, op] : table())
    text += op.signature(name) + '\n';
  return text;
}

} // namespace plait::c
