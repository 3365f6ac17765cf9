// The dialect with its type, attributes, traits and interfaces.
#ifndef PLAIT_BASE
#define PLAIT_BASE

include "mlir/IR/AttrTypeBase.td"
include "mlir/IR/EnumAttr.td"
include "mlir/IR/OpBase.td"

def Plait_Dialect : Dialect {
  let name = "plait";
  let cppNamespace = "::plait";
  let summary = "A typed dataflow graph of immutable tensors";
  let hasConstantMaterializer = 1;
  let useDefaultAttributePrinterParser = 1;
  let useDefaultTypePrinterParser = 1;
}

def ShapeParameter : AttrOrTypeParameter<"::plait::Shape", "sizes"> {
  let cppAccessorType = "const ::plait::Shape &";
}

def Tensor : TypeDef<Plait_Dialect, "Tensor"> {
  let mnemonic = "tensor";
  let summary = "tensor";
  let description = [{
    A dense, row-major tensor with a static rank and symbolic sizes:
    `!plait.tensor<[batch, 2*seq + 1, 768], f32>`.
  }];
  let parameters = (ins ShapeParameter:$shape, "::plait::DType":$DType);
  let hasCustomAssemblyFormat = 1;
  let extraClassDeclaration = [{
    int64_t getRank() const { return static_cast<int64_t>(getShape().size()); }
    /// Negative axes count from the end.
    const Expr &getSize(int64_t axis) const { return getShape()[axis < 0 ? axis + getRank() : axis]; }
    Expr getCount() const { return product(getShape()); }
    Expr getBytes() const { return getCount() * bytesOf(getDType()); }
    /// The sizes, if all are constants.
    std::optional<std::vector<int64_t>> getStaticShape() const;
    TensorType withShape(Shape shape) const { return get(getContext(), std::move(shape), getDType()); }
    TensorType withDType(DType dtype) const { return get(getContext(), getShape(), dtype); }
  }];
}

def ExprAttr : AttrDef<Plait_Dialect, "Expr"> {
  let mnemonic = "expr";
  let summary = "symbolic size";
  let parameters = (ins "::plait::Expr":$value);
  let hasCustomAssemblyFormat = 1;
  let returnType = "::plait::Expr";
  let convertFromStorage = "$_self.getValue()";
  let constBuilderCall = "::plait::ExprAttr::get($_builder.getContext(), $0)";
}

def ShapeAttr : AttrDef<Plait_Dialect, "Shape"> {
  let mnemonic = "shape";
  let summary = "list of symbolic sizes";
  let parameters = (ins ShapeParameter:$value);
  let hasCustomAssemblyFormat = 1;
  let returnType = "const ::plait::Shape &";
  let convertFromStorage = "$_self.getValue()";
  let constBuilderCall = "::plait::ShapeAttr::get($_builder.getContext(), $0)";
}

def DTypeAttr : AttrDef<Plait_Dialect, "DType"> {
  let mnemonic = "dtype";
  let summary = "element type";
  let parameters = (ins "::plait::DType":$value);
  let hasCustomAssemblyFormat = 1;
  let returnType = "::plait::DType";
  let convertFromStorage = "$_self.getValue()";
  let constBuilderCall = "::plait::DTypeAttr::get($_builder.getContext(), $0)";
}

// An axis or a count. Unlike I64Attr, it reads as a signed number.
def IntAttr : TypedSignlessIntegerAttrBase<I64, "int64_t", "64-bit integer"> {
  let convertFromStorage = "$_self.getInt()";
}

def RealAttr : FloatAttrBase<F64, "64-bit float"> {
  let returnType = "double";
  let convertFromStorage = "$_self.getValueAsDouble()";
}

def Predicate : I32EnumAttr<"Predicate", "comparison", [
  I32EnumAttrCase<"Eq", 0, "eq">, I32EnumAttrCase<"Ne", 1, "ne">,
  I32EnumAttrCase<"Lt", 2, "lt">, I32EnumAttrCase<"Le", 3, "le">
]> { let cppNamespace = "::plait"; }

// On bool, `min` is "all" and `max` is "any". Only a scatter takes `replace`.
def Combiner : I32EnumAttr<"Combiner", "way to combine two elements", [
  I32EnumAttrCase<"Add", 0, "add">, I32EnumAttrCase<"Mul", 1, "mul">,
  I32EnumAttrCase<"Min", 2, "min">, I32EnumAttrCase<"Max", 3, "max">,
  I32EnumAttrCase<"Replace", 4, "replace">
]> { let cppNamespace = "::plait"; }

class Plait_Trait<string name> : NativeOpTrait<name> { let cppNamespace = "::plait"; }

// Each element of the result depends on the operands' elements at the same index.
def Pointwise : Plait_Trait<"Pointwise">;
// An element takes many instructions, so computing it twice costs more than storing it.
def Costly : Plait_Trait<"Costly">;
// Never needs memory of its own: every kernel that reads it gets a copy of the op.
def View : Plait_Trait<"View">;
// Stands for a graph of primitives, which the decompose pass writes out.
def Composite : Plait_Trait<"Composite">;
// Multiplies matrices. It has a `dtype` attribute for its result, and sums in at least f32.
def Contraction : Plait_Trait<"Contraction">;
// The host runs it, outside any kernel, so its operands and results lie in memory.
def Hosted : Plait_Trait<"Hosted">;
// Calls the functions that its attributes name.
def Control : Plait_Trait<"Control">;

def Movement : OpInterface<"MovementOp"> {
  let cppNamespace = "::plait";
  let description = "An op that only rearranges elements.";
  let methods = [
    InterfaceMethod<[{
      Where the element at `index` of result number `result` comes from: the first source whose
      conditions all hold. The last source has none.
    }], "std::vector<::plait::Source>", "getSources",
        (ins "unsigned":$result, "const ::plait::Index &":$index)>
  ];
}

#endif
