#include "codegen/Matrix.h"

namespace plait {

Matrix::Matrix(Code &code, Value value, ArrayRef<Expr> batch) : element{value, batch} {
  auto variable = [&](const Expr &size) { return size == 1 ? 0 : code.variable(size); };
  row = variable(typeOf(value).getSize(-2));
  column = variable(typeOf(value).getSize(-1));
  element.index.insert(element.index.end(), {row, column});
}

Matrix Matrix::transposed() const {
  Matrix result = *this;
  std::swap(result.row, result.column);
  return result;
}

} // namespace plait
