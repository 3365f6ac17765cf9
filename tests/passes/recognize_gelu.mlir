// RUN: plait-opt --recognize %s | FileCheck %s --implicit-check-not=plait.gelu

!f32 = !plait.tensor<[], f32>
!f32_8 = !plait.tensor<[8], f32>
!f64 = !plait.tensor<[], f64>
!f64_8 = !plait.tensor<[8], f64>

// CHECK-LABEL: @erf_form
// CHECK-NEXT: plait.gelu %arg0 {approximate = false}
func.func @erf_form(%x: !f32_8) -> !f32_8 {
  %root0 = plait.constant dense<1.4142135> : tensor<f32>
  %root = plait.broadcast %root0 <[8]> : (!f32) -> !f32_8
  %one0 = plait.constant dense<1.0> : tensor<f32>
  %one = plait.broadcast %one0 <[8]> : (!f32) -> !f32_8
  %half0 = plait.constant dense<0.5> : tensor<f32>
  %half = plait.broadcast %half0 <[8]> : (!f32) -> !f32_8
  %scaled = plait.div %x, %root : !f32_8
  %erf = plait.erf %scaled : !f32_8
  %gate = plait.add %erf, %one : !f32_8
  %gated = plait.mul %x, %gate : !f32_8
  %y = plait.mul %gated, %half : !f32_8
  return %y : !f32_8
}

// CHECK-LABEL: @tanh_form_of_a_product
// CHECK-NEXT: %[[X:.*]] = plait.mul %arg0, %arg1
// CHECK-NEXT: plait.gelu %[[X]] {approximate = true}
func.func @tanh_form_of_a_product(%a: !f32_8, %b: !f32_8) -> !f32_8 {
  %x = plait.mul %a, %b : !f32_8
  %slope0 = plait.constant dense<0.7978845608> : tensor<f32>
  %slope = plait.broadcast %slope0 <[8]> : (!f32) -> !f32_8
  %cubic0 = plait.constant dense<0.044715> : tensor<f32>
  %cubic = plait.broadcast %cubic0 <[8]> : (!f32) -> !f32_8
  %one0 = plait.constant dense<1.0> : tensor<f32>
  %one = plait.broadcast %one0 <[8]> : (!f32) -> !f32_8
  %half0 = plait.constant dense<0.5> : tensor<f32>
  %half = plait.broadcast %half0 <[8]> : (!f32) -> !f32_8
  %square = plait.mul %x, %x : !f32_8
  %cube = plait.mul %square, %x : !f32_8
  %term = plait.mul %cube, %cubic : !f32_8
  %sum = plait.add %x, %term : !f32_8
  %inner = plait.mul %slope, %sum : !f32_8
  %tanh = plait.tanh %inner : !f32_8
  %gate = plait.add %one, %tanh : !f32_8
  %halved = plait.mul %half, %x : !f32_8
  %y = plait.mul %halved, %gate : !f32_8
  return %y : !f32_8
}

// CHECK-LABEL: @factored_tanh_form
// CHECK-NEXT: plait.gelu %arg0 {approximate = true}
func.func @factored_tanh_form(%x: !f32_8) -> !f32_8 {
  %slope0 = plait.constant dense<0.7978845608> : tensor<f32>
  %slope = plait.broadcast %slope0 <[8]> : (!f32) -> !f32_8
  %cubic0 = plait.constant dense<0.044715> : tensor<f32>
  %cubic = plait.broadcast %cubic0 <[8]> : (!f32) -> !f32_8
  %one0 = plait.constant dense<1.0> : tensor<f32>
  %one = plait.broadcast %one0 <[8]> : (!f32) -> !f32_8
  %half0 = plait.constant dense<0.5> : tensor<f32>
  %half = plait.broadcast %half0 <[8]> : (!f32) -> !f32_8
  %square = plait.mul %x, %x : !f32_8
  %term = plait.mul %cubic, %square : !f32_8
  %factor = plait.add %one, %term : !f32_8
  %line = plait.mul %x, %slope : !f32_8
  %inner = plait.mul %line, %factor : !f32_8
  %tanh = plait.tanh %inner : !f32_8
  %gate = plait.add %one, %tanh : !f32_8
  %halved = plait.mul %half, %x : !f32_8
  %y = plait.mul %halved, %gate : !f32_8
  return %y : !f32_8
}

// CHECK-LABEL: @gate_that_is_used
func.func @gate_that_is_used(%x: !f32_8) -> (!f32_8, !f32_8) {
  %root0 = plait.constant dense<1.4142135> : tensor<f32>
  %root = plait.broadcast %root0 <[8]> : (!f32) -> !f32_8
  %one0 = plait.constant dense<1.0> : tensor<f32>
  %one = plait.broadcast %one0 <[8]> : (!f32) -> !f32_8
  %half0 = plait.constant dense<0.5> : tensor<f32>
  %half = plait.broadcast %half0 <[8]> : (!f32) -> !f32_8
  %scaled = plait.div %x, %root : !f32_8
  %erf = plait.erf %scaled : !f32_8
  %gate = plait.add %erf, %one : !f32_8
  %gated = plait.mul %x, %gate : !f32_8
  %y = plait.mul %gated, %half : !f32_8
  return %y, %gate : !f32_8, !f32_8
}

// CHECK-LABEL: @rough_constant
func.func @rough_constant(%x: !f32_8) -> !f32_8 {
  %root0 = plait.constant dense<1.41421> : tensor<f32>
  %root = plait.broadcast %root0 <[8]> : (!f32) -> !f32_8
  %one0 = plait.constant dense<1.0> : tensor<f32>
  %one = plait.broadcast %one0 <[8]> : (!f32) -> !f32_8
  %half0 = plait.constant dense<0.5> : tensor<f32>
  %half = plait.broadcast %half0 <[8]> : (!f32) -> !f32_8
  %scaled = plait.div %x, %root : !f32_8
  %erf = plait.erf %scaled : !f32_8
  %gate = plait.add %erf, %one : !f32_8
  %gated = plait.mul %x, %gate : !f32_8
  %y = plait.mul %gated, %half : !f32_8
  return %y : !f32_8
}

// CHECK-LABEL: @f32_constant_in_f64
func.func @f32_constant_in_f64(%x: !f64_8) -> !f64_8 {
  %root0 = plait.constant dense<1.4142135> : tensor<f64>
  %root = plait.broadcast %root0 <[8]> : (!f64) -> !f64_8
  %one0 = plait.constant dense<1.0> : tensor<f64>
  %one = plait.broadcast %one0 <[8]> : (!f64) -> !f64_8
  %half0 = plait.constant dense<0.5> : tensor<f64>
  %half = plait.broadcast %half0 <[8]> : (!f64) -> !f64_8
  %scaled = plait.div %x, %root : !f64_8
  %erf = plait.erf %scaled : !f64_8
  %gate = plait.add %erf, %one : !f64_8
  %gated = plait.mul %x, %gate : !f64_8
  %y = plait.mul %gated, %half : !f64_8
  return %y : !f64_8
}
