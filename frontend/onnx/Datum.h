// What flows along the edges of an ONNX graph.
#pragma once

#include "frontend/array/NarrowFormats.h"

namespace plait::importer {

/// One of ONNX's element types. Those that the IR lacks are held as codes.
struct ElementType {
  bool operator==(const ElementType &) const = default;

  DType dtype;
  const array::NarrowFormat *format = nullptr;
};

/// Converts between element types and ONNX's codes for them. Throws Error for a type Plait lacks.
ElementType toElementType(int64_t code);
int toTypeCode(ElementType type);
bool isSupportedType(int64_t code);

/// A tensor, a sequence of them, or nothing. An optional is what it holds.
struct Datum {
  enum class Kind : uint8_t {
    Nothing,
    Tensor,
    List,  ///< A sequence with an array for each item.
    Stack, ///< A sequence that runs along the first axis of one array.
    Tail,  ///< What a step of a loop appends to a sequence that the loop carries.
  };

  Datum() = default;
  Datum(array::Array x, const array::NarrowFormat *format = nullptr)
      : kind(Kind::Tensor), arrays{x}, format(format) {}
  Datum(Kind kind, array::Arrays arrays) : kind(kind), arrays(std::move(arrays)) {}

  explicit operator bool() const { return kind != Kind::Nothing; }
  bool isSequence() const { return kind > Kind::Tensor; }

  /// These throw Error if it is of another kind. Only `codes` takes a narrow format.
  array::Array tensor() const;
  array::Array codes() const;
  /// The numbers that the elements stand for.
  array::Array values() const { return format ? decode(codes(), *format) : codes(); }
  ElementType type() const { return {codes().dtype(), format}; }

  /// The items of a sequence, of which there must be a fixed number.
  array::Arrays items() const;
  /// The items of a sequence, which must be alike and not none, along a new first axis.
  array::Array stacked() const;
  Expr length() const;

  Kind kind = Kind::Nothing;
  array::Arrays arrays;
  const array::NarrowFormat *format = nullptr;
  /// For an optional that a branch fills or leaves empty: whether it is filled.
  std::optional<array::Array> isPresent;
};

using Data = std::vector<Datum>;

/// Prints the type, such as `f32[batch, 3]`.
std::string format_as(const Datum &datum); // NOLINT(readability-identifier-naming)

/// All arrays of `data` in a row, and data of the same form with other arrays.
array::Arrays arraysOf(const Data &data);
Data withArrays(Data data, const array::Arrays &arrays);
bool haveSameForm(const Datum &a, const Datum &b);

/// Converts elements as ONNX's Cast does.
Datum convert(const Datum &x, ElementType type, const array::EncodeOptions &options = {});

} // namespace plait::importer
