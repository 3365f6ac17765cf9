// The ops. Axes are never negative, broadcasts and casts are explicit, and every attribute is
// required, so that two ops mean the same exactly when they are written the same.
#ifndef PLAIT_OPS
#define PLAIT_OPS

include "ir/Base.td"
include "mlir/IR/BuiltinAttributes.td"
include "mlir/IR/SymbolInterfaces.td"
include "mlir/Interfaces/ControlFlowInterfaces.td"
include "mlir/Interfaces/InferTypeOpInterface.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

class TensorWhere<code test, string summary> : Type<
    And<[Tensor.predicate,
         CPred<"[](::plait::DType t) { return " # test #
               "; }(::llvm::cast<::plait::TensorType>($_self).getDType())">]>,
    summary, "::plait::TensorType">;

def Floats : TensorWhere<"isFloat(t)", "tensor of floats">;
def Integers : TensorWhere<"isInteger(t)", "tensor of integers">;
def Numbers : TensorWhere<"t != DType::Bool", "tensor of numbers">;
def Bits : TensorWhere<"!isFloat(t)", "tensor of integers or bools">;
def Bools : TensorWhere<"t == DType::Bool", "tensor of bools">;
def Indices : TensorWhere<"t == DType::I64", "tensor of i64">;

// An op whose result types follow from its operands and attributes. Inference also verifies.
class InferredOp<string mnemonic, string doc, list<Trait> traits = []>
    : Op<Plait_Dialect, mnemonic, traits # [Pure, InferTypeOpAdaptor]> {
  let summary = doc;
  let results = (outs Tensor:$result);
  let assemblyFormat = "operands attr-dict `:` functional-type(operands, results)";
}

//===------------------------------------------------------------------------------------------===//
// Sources
//===------------------------------------------------------------------------------------------===//

def ConstantOp : InferredOp<"constant", "A small literal, which passes may fold and merge",
                            [ConstantLike]> {
  let arguments = (ins Builtin_DenseIntOrFPElementsAttr:$value);
  let assemblyFormat = "$value attr-dict";
  let hasFolder = 1;
}

def ParameterOp : InferredOp<"parameter", "A weight, whose elements are kept outside the IR"> {
  let arguments = (ins StrAttr:$key, ShapeAttr:$shape, DTypeAttr:$dtype);
  let assemblyFormat = "$key $shape $dtype attr-dict";
}

def IotaOp : InferredOp<"iota", "0, 1, ... size - 1, as i64", [View]> {
  let arguments = (ins ExprAttr:$size);
  let assemblyFormat = "$size attr-dict";
}

def SizeOp : InferredOp<"size", "The value of a symbolic size, as an i64 scalar", [View]> {
  let arguments = (ins ExprAttr:$value);
  let assemblyFormat = "$value attr-dict";
}

def RequireOp : Op<Plait_Dialect, "require"> {
  let summary = "Refuses a run unless its sizes make `condition` >= 0";
  let description = "It is checked when its function starts, or when its last symbol is bound.";
  let arguments = (ins ExprAttr:$condition, StrAttr:$message);
  let assemblyFormat = "$condition $message attr-dict";
}

def BindOp : Op<Plait_Dialect, "bind", [Hosted]> {
  let summary = "Gives a new size symbol the value of a scalar";
  let description = [{
    The ops after it may use the symbol, and so may the results of `@main`. None of them runs before
    it. A value below 0 or above 2^40 makes the run fail.
  }];
  let arguments = (ins StrAttr:$symbol, Indices:$value);
  let assemblyFormat = "$symbol $value attr-dict `:` qualified(type($value))";
  let hasVerifier = 1;
}

def CallbackOp : Op<Plait_Dialect, "callback", [Pure, Hosted]> {
  let summary = "Calls a function that whoever loads the program supplies under `callee`";
  let description = "The function also gets the text `config`, and has no effect but its results.";
  let arguments = (ins StrAttr:$callee, Variadic<Tensor>:$inputs, StrAttr:$config);
  let results = (outs Variadic<Tensor>:$outputs);
  let assemblyFormat = "$callee `(` $inputs `)` attr-dict `:` functional-type(operands, results)";
}

//===------------------------------------------------------------------------------------------===//
// Pointwise ops. Integers wrap around. Floats follow IEEE 754.
//===------------------------------------------------------------------------------------------===//

class UniformOp<string mnemonic, string doc, list<Trait> traits>
    : Op<Plait_Dialect, mnemonic, traits # [Pure, Pointwise, SameOperandsAndResultType]> {
  let summary = doc;
  let results = (outs Tensor:$result);
  let assemblyFormat = "operands attr-dict `:` qualified(type($result))";
}

class UnaryOp<string mnemonic, Type type, string doc, list<Trait> traits = []>
    : UniformOp<mnemonic, doc, traits> {
  let arguments = (ins type:$input);
}

class BinaryOp<string mnemonic, Type type, string doc, list<Trait> traits = []>
    : UniformOp<mnemonic, doc, traits> {
  let arguments = (ins type:$lhs, type:$rhs);
}

def NegOp : UnaryOp<"neg", Numbers, "Negation">;
def AbsOp : UnaryOp<"abs", Numbers, "Absolute value">;
def NotOp : UnaryOp<"not", Bits, "Bitwise complement">;
def FloorOp : UnaryOp<"floor", Floats, "Rounds down">;
def CeilOp : UnaryOp<"ceil", Floats, "Rounds up">;
def RoundOp : UnaryOp<"round", Floats, "Rounds to the nearest integer, ties to even">;
def SqrtOp : UnaryOp<"sqrt", Floats, "Square root", [Costly]>;
def ExpOp : UnaryOp<"exp", Floats, "e to the x", [Costly]>;
def Expm1Op : UnaryOp<"expm1", Floats, "exp(x) - 1, accurate near 0", [Costly]>;
def LogOp : UnaryOp<"log", Floats, "Natural logarithm", [Costly]>;
def Log1pOp : UnaryOp<"log1p", Floats, "log(1 + x), accurate near 0", [Costly]>;
def LogisticOp : UnaryOp<"logistic", Floats, "1 / (1 + exp(-x))", [Costly]>;
def TanhOp : UnaryOp<"tanh", Floats, "Hyperbolic tangent", [Costly]>;
def ErfOp : UnaryOp<"erf", Floats, "The error function", [Costly]>;
def SinOp : UnaryOp<"sin", Floats, "Sine", [Costly]>;
def CosOp : UnaryOp<"cos", Floats, "Cosine", [Costly]>;

def AddOp : BinaryOp<"add", Numbers, "Sum", [Commutative]>;
def SubOp : BinaryOp<"sub", Numbers, "Difference">;
def MulOp : BinaryOp<"mul", Numbers, "Product", [Commutative]>;
def DivOp : BinaryOp<"div", Numbers, "Quotient; integers round toward zero, and x / 0 is 0",
                     [Costly]>;
def RemOp : BinaryOp<"rem", Numbers, "Remainder with the sign of lhs; for integers x % 0 is 0",
                     [Costly]>;
def PowOp : BinaryOp<"pow", Numbers, "Power; a negative integer power rounds toward zero",
                     [Costly]>;
def Atan2Op : BinaryOp<"atan2", Floats, "The angle of the point (rhs, lhs)", [Costly]>;
def MinOp : BinaryOp<"min", Tensor, "The smaller, or NaN if either is; of two zeros, either">;
def MaxOp : BinaryOp<"max", Tensor, "The larger, or NaN if either is; of two zeros, either">;
def AndOp : BinaryOp<"and", Bits, "Bitwise and", [Commutative]>;
def OrOp : BinaryOp<"or", Bits, "Bitwise or", [Commutative]>;
def XorOp : BinaryOp<"xor", Bits, "Bitwise exclusive or", [Commutative]>;
def ShlOp : BinaryOp<"shl", Integers, "Left shift; rhs is unsigned and may shift every bit out">;
def ShrOp : BinaryOp<"shr", Integers, "Right shift, which keeps the sign; rhs is as for shl">;

def CompareOp : InferredOp<"compare", "Comparison; with a NaN only `ne` holds", [Pointwise]> {
  let arguments = (ins Predicate:$predicate, Tensor:$lhs, Tensor:$rhs);
  let assemblyFormat = "$predicate operands attr-dict `:` functional-type(operands, results)";
}

def SelectOp : InferredOp<"select", "Picks one of two elements", [Pointwise]> {
  let arguments = (ins Bools:$condition, Tensor:$on_true, Tensor:$on_false);
}

def CastOp : InferredOp<"cast", "Converts elements", [Pointwise]> {
  let description = [{
    To bool: whether the element is not zero. Float to integer: rounds toward zero and saturates,
    and NaN gives 0. Integer to integer: wraps. To float: rounds to nearest.
  }];
  let arguments = (ins Tensor:$input, DTypeAttr:$dtype);
  let assemblyFormat = "$input $dtype attr-dict `:` functional-type(operands, results)";
}

def BitcastOp : InferredOp<"bitcast", "The same bits as another type of number", [Pointwise]> {
  let arguments = (ins Numbers:$input, DTypeAttr:$dtype);
  let assemblyFormat = "$input $dtype attr-dict `:` functional-type(operands, results)";
}

//===------------------------------------------------------------------------------------------===//
// Movement. Sizes that cannot be proved to fit are the business of a `require`.
//===------------------------------------------------------------------------------------------===//

class MovingOp<string mnemonic, string doc, list<Trait> traits = []>
    : InferredOp<mnemonic, doc, traits # [DeclareOpInterfaceMethods<Movement>]>;

def ReshapeOp : MovingOp<"reshape", "The same elements, in row-major order", [View]> {
  let arguments = (ins Tensor:$input, ShapeAttr:$shape);
  let assemblyFormat = "$input $shape attr-dict `:` functional-type(operands, results)";
}

def PermuteOp : MovingOp<"permute", "Axis i of the result is axis order[i] of the input", [View]> {
  let arguments = (ins Tensor:$input, DenseI64ArrayAttr:$order);
  let assemblyFormat = "$input $order attr-dict `:` functional-type(operands, results)";
}

def BroadcastOp : MovingOp<"broadcast", "Repeats a scalar, or a tensor's axes of size 1", [View]> {
  let description = "The input has rank 0 or the result's rank.";
  let arguments = (ins Tensor:$input, ShapeAttr:$shape);
  let assemblyFormat = "$input $shape attr-dict `:` functional-type(operands, results)";
}

def SliceOp : MovingOp<"slice", "result[i] = input[starts + i*steps]; steps may be negative",
                       [View]> {
  let arguments = (ins Tensor:$input, ShapeAttr:$starts, ShapeAttr:$shape,
                       DenseI64ArrayAttr:$steps);
}

def PadOp : MovingOp<"pad", "Puts a scalar before, after and between elements", [View]> {
  let description = "No amount is negative.";
  let arguments = (ins Tensor:$input, Tensor:$fill, ShapeAttr:$low, ShapeAttr:$high,
                       DenseI64ArrayAttr:$interior);
}

def UnfoldOp : MovingOp<"unfold", "Sliding windows", [View]> {
  let description = [{
    Each of `axes` comes to count the windows that fit along it, and one axis for each is appended
    that runs through a window: result[.., i, .., w] = input[.., i*stride + w*dilation, ..].
    Pooling is a pad, an unfold and a reduce.
  }];
  let arguments = (ins Tensor:$input, DenseI64ArrayAttr:$axes, DenseI64ArrayAttr:$window,
                       DenseI64ArrayAttr:$strides, DenseI64ArrayAttr:$dilations);
}

def ConcatOp : MovingOp<"concat", "Joins tensors along an axis"> {
  let arguments = (ins Variadic<Tensor>:$inputs, IntAttr:$axis);
}

def SplitOp : MovingOp<"split", "Cuts an axis into consecutive pieces"> {
  let arguments = (ins Tensor:$input, IntAttr:$axis, ShapeAttr:$sizes);
  let results = (outs Variadic<Tensor>:$pieces);
}

//===------------------------------------------------------------------------------------------===//
// Indexing
//===------------------------------------------------------------------------------------------===//

def GatherOp : InferredOp<"gather", "NumPy's input[:, .., i0, i1, .., :]"> {
  let description = [{
    The index tensors have one shape, which replaces the consecutive axes that they index, from
    `axis` on. A negative index counts from the end, and one out of range makes the run fail.
  }];
  let arguments = (ins Tensor:$input, Variadic<Indices>:$indices, IntAttr:$axis);
}

def ScatterOp : InferredOp<"scatter", "The input, with updates combined into it"> {
  let description = [{
    `updates` has the shape that a gather with these indices gives. Updates of one element apply in
    row-major order.
  }];
  let arguments = (ins Combiner:$combiner, Tensor:$input, Tensor:$updates,
                       Variadic<Indices>:$indices, IntAttr:$axis);
  let assemblyFormat = "$combiner operands attr-dict `:` functional-type(operands, results)";
}

def ArgsortOp : InferredOp<"argsort", "The positions along an axis, as i64, in order of element"> {
  let description = "In both directions, equal elements keep their order and NaNs come last.";
  let arguments = (ins Tensor:$input, IntAttr:$axis, BoolAttr:$descending);
}

//===------------------------------------------------------------------------------------------===//
// Reductions and contractions. They may be reassociated, and accumulate halves in f32.
//===------------------------------------------------------------------------------------------===//

def ReduceOp : InferredOp<"reduce", "Combines along ascending axes, which stay with size 1"> {
  let description = "An empty axis gives the combiner's neutral element.";
  let arguments = (ins Combiner:$combiner, Tensor:$input, DenseI64ArrayAttr:$axes);
  let assemblyFormat = "$combiner $input $axes attr-dict `:` functional-type(operands, results)";
}

def ScanOp : InferredOp<"scan", "Combines each element with all before it on an axis"> {
  let arguments = (ins Combiner:$combiner, Tensor:$input, IntAttr:$axis);
  let assemblyFormat = "$combiner $input attr-dict `:` functional-type(operands, results)";
}

def MatmulOp : InferredOp<"matmul", "[batch.., M, K] times [batch.., K, N]", [Contraction]> {
  let description = "Two i16 operands may give i32, and so may a u8 and an i8.";
  let arguments = (ins Numbers:$lhs, Numbers:$rhs, DTypeAttr:$dtype);
}

//===------------------------------------------------------------------------------------------===//
// Differentiation. The differentiate pass removes these ops.
//===------------------------------------------------------------------------------------------===//

def WatchOp : Op<Plait_Dialect, "watch", [SameOperandsAndResultType]> {
  let summary = "Its input, as a new variable that gradients may be taken with respect to";
  let description = "It is not pure, because two watches of one value are two variables.";
  let arguments = (ins Floats:$input);
  let results = (outs Tensor:$result);
  let assemblyFormat = "operands attr-dict `:` qualified(type($result))";
}

def StopGradientOp : UnaryOp<"stop_gradient", Floats, "Its input, as a constant to every gradient">;

def GradientOp : InferredOp<"gradient", "Vector-Jacobian products"> {
  let description = [{
    The operands are `count` outputs, a cotangent for each, and results of `watch` ops. For each of
    those, the result is the derivative of the sum of all elements of `output * cotangent`, with the
    cotangents held constant.
  }];
  let arguments = (ins Variadic<Floats>:$values, IntAttr:$count);
  let results = (outs Variadic<Tensor>:$gradients);
  let extraClassDeclaration = [{
    ::mlir::OperandRange getOutputs() { return getValues().take_front(getCount()); }
    ::mlir::OperandRange getCotangents() { return getValues().slice(getCount(), getCount()); }
    ::mlir::OperandRange getWatched() { return getValues().drop_front(2 * getCount()); }
  }];
}

//===------------------------------------------------------------------------------------------===//
// Composites
//===------------------------------------------------------------------------------------------===//

def ConvOp : InferredOp<"conv", "Correlates [N, C, space..] with [O, C / groups, window..]",
                        [Composite, Contraction]> {
  let description = "`low` and `high` pad the spatial axes with zeros, and are not negative.";
  let arguments = (ins Numbers:$input, Numbers:$weights, DenseI64ArrayAttr:$strides,
                       DenseI64ArrayAttr:$dilations, ShapeAttr:$low, ShapeAttr:$high,
                       IntAttr:$groups, DTypeAttr:$dtype);
}

def AttentionOp : InferredOp<"attention", "softmax(keep ? scale * query key' + bias : fill) value",
                             [Composite, Contraction]> {
  let description = [{
    The query is [batch.., Q, D], the key [batch.., K, D] and the value [batch.., K, E]. `bias` and
    `keep` are [batch.., Q, K]: broadcasts of -0.0 and true where a model has none. The scores and
    `bias` have the result's element type. With `zero_nans`, weights that come out as NaN, as those
    of a row of -inf do, count as 0.
  }];
  let arguments = (ins Floats:$query, Floats:$key, Floats:$value, Floats:$bias, Bools:$keep,
                       RealAttr:$scale, RealAttr:$fill, BoolAttr:$zero_nans, DTypeAttr:$dtype);
}

def SoftmaxOp : InferredOp<"softmax", "exp(x) / sum(exp(x)) along an axis", [Composite]> {
  let arguments = (ins Floats:$input, IntAttr:$axis);
}

def NormOp : InferredOp<"norm", "y / sqrt(mean(y * y) + epsilon) over ascending axes", [Composite]> {
  let description = "If `centered`, y is x - mean(x): a layer norm. Otherwise y is x: an RMS norm.";
  let arguments = (ins Floats:$input, DenseI64ArrayAttr:$axes, RealAttr:$epsilon,
                       BoolAttr:$centered);
}

def DequantizeOp : InferredOp<"dequantize", "(codes - zeros) * scales", [Composite]> {
  let description = [{
    `scales` and `zeros` have one shape. Each of its axes divides that of `codes`, and so gives one
    element to each of that many equal blocks. The result has the type of `scales`. `bits` is 4 if
    every code would fit in so many, and otherwise 8.
  }];
  let arguments = (ins Integers:$codes, Numbers:$scales, Integers:$zeros, IntAttr:$bits);
}

def GeluOp : UniformOp<"gelu", "x times the normal distribution function, or its tanh form",
                       [Composite, Costly]> {
  let arguments = (ins Floats:$input, BoolAttr:$approximate);
}

//===------------------------------------------------------------------------------------------===//
// Control flow. Bodies are private functions of the module, and none calls itself. They see the
// size symbols of `@main`, and take the op's operands, other than a condition, in order.
//===------------------------------------------------------------------------------------------===//

class ControlOp<string mnemonic, string doc, list<Trait> traits = []>
    : Op<Plait_Dialect, mnemonic,
         traits # [Pure, Hosted, Control, DeclareOpInterfaceMethods<SymbolUserOpInterface>]> {
  let summary = doc;
  let results = (outs Variadic<Tensor>:$outputs);
}

def IfOp : ControlOp<"if", "The results of one of two functions, as a scalar decides"> {
  let arguments = (ins Bools:$condition, Variadic<Tensor>:$inputs, FlatSymbolRefAttr:$on_true,
                       FlatSymbolRefAttr:$on_false);
  let assemblyFormat = [{
    $condition `then` $on_true `else` $on_false `(` $inputs `)`
    attr-dict `:` functional-type(operands, results)
  }];
}

def WhileOp : ControlOp<"while", "Replaces the carried values for as long as a test holds",
                        [AttrSizedOperandSegments]> {
  let description = [{
    Both functions take the carried values and then the invariants. `test` returns a scalar bool,
    and `body` the next carried values. The results are those for which the test failed.
  }];
  let arguments = (ins Variadic<Tensor>:$carried, Variadic<Tensor>:$invariants,
                       FlatSymbolRefAttr:$test, FlatSymbolRefAttr:$body);
  let assemblyFormat = [{
    $test `do` $body `(` $carried `)` (`with` `(` $invariants^ `)`)?
    attr-dict `:` functional-type(operands, results)
  }];
}

def LoopOp : ControlOp<"loop", "Runs a function once for each of `length` positions",
                       [AttrSizedOperandSegments]> {
  let description = [{
    `body` takes the carried values, one item of each sequence, and the invariants. It returns the
    next carried values and then items of its own. The results are the last carried values and the
    stacks of those items. The first axis of a sequence or stack has size `length` and counts
    positions. With `reverse`, the last position comes first.
  }];
  let arguments = (ins Variadic<Tensor>:$carried, Variadic<Tensor>:$sequences,
                       Variadic<Tensor>:$invariants, FlatSymbolRefAttr:$body, ExprAttr:$length,
                       BoolAttr:$reverse);
  let assemblyFormat = [{
    $length $body `(` $carried `)` (`over` `(` $sequences^ `)`)? (`with` `(` $invariants^ `)`)?
    attr-dict `:` functional-type(operands, results)
  }];
}

//===------------------------------------------------------------------------------------------===//
// What lowering adds
//===------------------------------------------------------------------------------------------===//

def MaterializeOp : UniformOp<"materialize", "Its input, which is to lie in memory as it is", []> {
  let description = "No rewrite looks through it, and it shares no kernel with its users.";
  let arguments = (ins Tensor:$input);
}

def NibbleOp : InferredOp<"nibble", "One of the eight signed 4-bit numbers in an i32", [Pointwise]> {
  let description = "Position 0 is the lowest, and positions wrap around.";
  let arguments = (ins Integers:$words, Indices:$positions);
}

def WinogradOp : InferredOp<"winograd", "A convolution, tile by tile, with transformed weights",
                            [Contraction]> {
  let description = [{
    Correlates [N, space.., C] with a `window` wherever that fits, and gives [N, space.., O] in
    tiles of `tile` results. The weights are [points * C, O], as ir/Winograd.h transforms them.
    A result is not finite if anything that its tile reads is not.
  }];
  let arguments = (ins Numbers:$input, Numbers:$weights, DenseI64ArrayAttr:$window,
                       DenseI64ArrayAttr:$tile, DTypeAttr:$dtype);
}

def KernelOp : Op<Plait_Dialect, "kernel", [Pure, IsolatedFromAbove, SingleBlock]> {
  let summary = "A fused group of ops, which reads its operands and writes its results to memory";
  let arguments = (ins Variadic<Tensor>:$inputs);
  let results = (outs Variadic<Tensor>:$outputs);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = "$inputs attr-dict-with-keyword $region `:` functional-type(operands, results)";
  let hasVerifier = 1;
}

def YieldOp : Op<Plait_Dialect, "yield", [Pure, Terminator, ReturnLike, HasParent<"KernelOp">]> {
  let summary = "The results of a kernel";
  let arguments = (ins Variadic<Tensor>:$values);
  let assemblyFormat = "$values attr-dict `:` qualified(type($values))";
}

#endif
