#include "codegen/Math.h"

namespace plait::math {

Val exp(Code &, Val) { llvm::report_fatal_error("not written yet"); }
Val expm1(Code &, Val) { llvm::report_fatal_error("not written yet"); }
Val log(Code &, Val) { llvm::report_fatal_error("not written yet"); }
Val log1p(Code &, Val) { llvm::report_fatal_error("not written yet"); }
Val logistic(Code &, Val) { llvm::report_fatal_error("not written yet"); }
Val tanh(Code &, Val) { llvm::report_fatal_error("not written yet"); }
Val erf(Code &, Val) { llvm::report_fatal_error("not written yet"); }
Val sin(Code &, Val) { llvm::report_fatal_error("not written yet"); }
Val cos(Code &, Val) { llvm::report_fatal_error("not written yet"); }
Val pow(Code &, Val, Val) { llvm::report_fatal_error("not written yet"); }
Val atan2(Code &, Val, Val) { llvm::report_fatal_error("not written yet"); }
Val remainder(Code &, Val, Val) { llvm::report_fatal_error("not written yet"); }

} // namespace plait::math
