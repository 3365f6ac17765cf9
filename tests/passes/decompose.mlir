// RUN: plait-opt --decompose %s | FileCheck %s --check-prefixes=CHECK,CPU
// RUN: plait-opt --decompose --target=cuda %s | FileCheck %s --check-prefixes=CHECK,CUDA

!bool = !plait.tensor<[], bool>
!bool_1x4 = !plait.tensor<[1, 4], bool>
!bool_4x4 = !plait.tensor<[4, 4], bool>
!f16_4x8 = !plait.tensor<[4, 8], f16>
!f16_4xn = !plait.tensor<[4, n], f16>
!f32 = !plait.tensor<[], f32>
!f32_1x4 = !plait.tensor<[1, 4], f32>
!f32_1x8 = !plait.tensor<[1, 8], f32>
!f32_4x1 = !plait.tensor<[4, 1], f32>
!f32_4x1x3x3 = !plait.tensor<[4, 1, 3, 3], f32>
!f32_4x4 = !plait.tensor<[4, 4], f32>
!f32_4x8 = !plait.tensor<[4, 8], f32>
!f32_4xn = !plait.tensor<[4, n], f32>
!f32_16x2x3x3 = !plait.tensor<[16, 2, 3, 3], f32>
!f32_nx16x5x5 = !plait.tensor<[n, 16, 5, 5], f32>
!f32_6x2x3x3 = !plait.tensor<[6, 2, 3, 3], f32>
!f32_6x4x1x1 = !plait.tensor<[6, 4, 1, 1], f32>
!f32_6x4x3x3 = !plait.tensor<[6, 4, 3, 3], f32>
!f32_8x1 = !plait.tensor<[8, 1], f32>
!f32_8x4 = !plait.tensor<[8, 4], f32>
!f32_nx4x5x5 = !plait.tensor<[n, 4, 5, 5], f32>
!f32_nx6x5x5 = !plait.tensor<[n, 6, 5, 5], f32>
!i32_4x4 = !plait.tensor<[4, 4], i32>

// CHECK-LABEL: @half_softmax_is_computed_in_f32
// CHECK: cast %arg0 <f32>
// CHECK: reduce max
// CHECK: exp
// CHECK: reduce add
// CHECK: div {{.*}}<[4, 1], f32>
// CHECK: mul
// CHECK: cast {{.*}} <f16>
func.func @half_softmax_is_computed_in_f32(%x: !f16_4x8) -> !f16_4x8 {
  %y = plait.softmax %x {axis = 1} : (!f16_4x8) -> !f16_4x8
  return %y : !f16_4x8
}

// CHECK-LABEL: @norm_counts_a_symbolic_axis_at_run_time
// CHECK: size <n>
// CHECK: sub
// CHECK: sqrt {{.*}}<[4, 1], f32>
// CHECK: div {{.*}}<[4, 1], f32>
func.func @norm_counts_a_symbolic_axis_at_run_time(%x: !f32_4xn) -> !f32_4xn {
  %y = plait.norm %x {axes = array<i64: 1>, epsilon = 1.0e-5, centered = true}
      : (!f32_4xn) -> !f32_4xn
  return %y : !f32_4xn
}

// CHECK-LABEL: @approximate_gelu_is_one_logistic
// CHECK: %[[GATE:.*]] = plait.logistic
// CHECK-NEXT: mul %arg0, %[[GATE]]
func.func @approximate_gelu_is_one_logistic(%x: !f32_4x8) -> !f32_4x8 {
  %y = plait.gelu %x {approximate = true} : !f32_4x8
  return %y : !f32_4x8
}

// CHECK-LABEL: @conv_multiplies_channels_last_windows
// CHECK: permute %arg0 [0, 2, 3, 1]
// CHECK: pad
// CHECK: unfold
// CHECK: permute {{.*}} [0, 1, 2, 4, 5, 3]
// CHECK: matmul {{.*}}<[25*n, 36], f32>, !plait.tensor<[36, 6], f32>
// CHECK: permute {{.*}} [0, 3, 1, 2]
func.func @conv_multiplies_channels_last_windows(%x: !f32_nx4x5x5) -> !f32_nx6x5x5 {
  %w = plait.parameter "w" <[6, 4, 3, 3]> <f32>
  %y = plait.conv %x, %w {strides = array<i64: 1, 1>, dilations = array<i64: 1, 1>,
      low = #plait.shape<[1, 1]>, high = #plait.shape<[1, 1]>, groups = 1,
      dtype = #plait.dtype<f32>} : (!f32_nx4x5x5, !f32_6x4x3x3) -> !f32_nx6x5x5
  return %y : !f32_nx6x5x5
}

// CHECK-LABEL: @pointwise_conv_needs_no_windows
// CHECK-NOT: {{plait.(pad|unfold)}}
// CHECK: matmul
func.func @pointwise_conv_needs_no_windows(%x: !f32_nx4x5x5) -> !f32_nx6x5x5 {
  %w = plait.parameter "w" <[6, 4, 1, 1]> <f32>
  %y = plait.conv %x, %w {strides = array<i64: 1, 1>, dilations = array<i64: 1, 1>,
      low = #plait.shape<[0, 0]>, high = #plait.shape<[0, 0]>, groups = 1,
      dtype = #plait.dtype<f32>} : (!f32_nx4x5x5, !f32_6x4x1x1) -> !f32_nx6x5x5
  return %y : !f32_nx6x5x5
}

// CHECK-LABEL: @groups_are_a_batch
// CHECK: matmul {{.*}}<[2, 25*n, 18], f32>, !plait.tensor<[2, 18, 8], f32>
func.func @groups_are_a_batch(%x: !f32_nx4x5x5) -> !f32_nx16x5x5 {
  %w = plait.parameter "w" <[16, 2, 3, 3]> <f32>
  %y = plait.conv %x, %w {strides = array<i64: 1, 1>, dilations = array<i64: 1, 1>,
      low = #plait.shape<[1, 1]>, high = #plait.shape<[1, 1]>, groups = 2,
      dtype = #plait.dtype<f32>} : (!f32_nx4x5x5, !f32_16x2x3x3) -> !f32_nx16x5x5
  return %y : !f32_nx16x5x5
}

// CHECK-LABEL: @thin_groups_are_a_reduction
// CHECK: mul {{.*}}<[n, 5, 5, 3, 3, 2, 6], f32>
// CHECK-NEXT: reduce add {{.*}} [3, 4, 5]
func.func @thin_groups_are_a_reduction(%x: !f32_nx4x5x5) -> !f32_nx6x5x5 {
  %w = plait.parameter "w" <[6, 2, 3, 3]> <f32>
  %y = plait.conv %x, %w {strides = array<i64: 1, 1>, dilations = array<i64: 1, 1>,
      low = #plait.shape<[1, 1]>, high = #plait.shape<[1, 1]>, groups = 2,
      dtype = #plait.dtype<f32>} : (!f32_nx4x5x5, !f32_6x2x3x3) -> !f32_nx6x5x5
  return %y : !f32_nx6x5x5
}

// CHECK-LABEL: @depthwise_conv_is_a_reduction
// CHECK: mul {{.*}}<[n, 5, 5, 3, 3, 1, 4], f32>
// CHECK-NEXT: reduce add {{.*}} [3, 4, 5]
func.func @depthwise_conv_is_a_reduction(%x: !f32_nx4x5x5) -> !f32_nx4x5x5 {
  %w = plait.parameter "w" <[4, 1, 3, 3]> <f32>
  %y = plait.conv %x, %w {strides = array<i64: 1, 1>, dilations = array<i64: 1, 1>,
      low = #plait.shape<[1, 1]>, high = #plait.shape<[1, 1]>, groups = 4,
      dtype = #plait.dtype<f32>} : (!f32_nx4x5x5, !f32_4x1x3x3) -> !f32_nx4x5x5
  return %y : !f32_nx4x5x5
}

// CHECK-LABEL: @one_row_times_weights_stays_only_on_a_cpu
// CPU: plait.matmul
// CUDA: materialize {{.*}}<[8, 4], f32>
// CUDA: reduce add
func.func @one_row_times_weights_stays_only_on_a_cpu(%x: !f32_1x4) -> !f32_1x8 {
  %w = plait.parameter "w" <[8, 4]> <f32>
  %t = plait.permute %w [1, 0] : (!f32_8x4) -> !f32_4x8
  %y = plait.matmul %x, %t {dtype = #plait.dtype<f32>} : (!f32_1x4, !f32_4x8) -> !f32_1x8
  return %y : !f32_1x8
}

// CHECK-LABEL: @one_row_times_an_input_is_a_reduction
// CHECK: reduce add
func.func @one_row_times_an_input_is_a_reduction(%x: !f32_1x4, %w: !f32_4x8) -> !f32_1x8 {
  %y = plait.matmul %x, %w {dtype = #plait.dtype<f32>} : (!f32_1x4, !f32_4x8) -> !f32_1x8
  return %y : !f32_1x8
}

// CHECK-LABEL: @one_column_is_a_reduction
// CHECK: reduce add
func.func @one_column_is_a_reduction(%x: !f32_4x8, %w: !f32_8x1) -> !f32_4x1 {
  %y = plait.matmul %x, %w {dtype = #plait.dtype<f32>} : (!f32_4x8, !f32_8x1) -> !f32_4x1
  return %y : !f32_4x1
}

// CHECK-LABEL: @integer_product_is_a_reduction
// CHECK: reduce add
func.func @integer_product_is_a_reduction(%x: !i32_4x4) -> !i32_4x4 {
  %y = plait.matmul %x, %x {dtype = #plait.dtype<i32>} : (!i32_4x4, !i32_4x4) -> !i32_4x4
  return %y : !i32_4x4
}

// CHECK-LABEL: @only_the_cpu_emits_f32_attention_whole
// CPU: plait.attention
// CUDA-NEXT: permute
// CUDA-NEXT: matmul
// CUDA-NEXT: reduce max
// CUDA: matmul
func.func @only_the_cpu_emits_f32_attention_whole(%x: !f32_4x8) -> !f32_4x8 {
  %bias0 = plait.constant dense<-0.0> : tensor<f32>
  %bias = plait.broadcast %bias0 <[4, 4]> : (!f32) -> !f32_4x4
  %keep0 = plait.constant dense<true> : tensor<i1>
  %keep = plait.broadcast %keep0 <[4, 4]> : (!bool) -> !bool_4x4
  %y = plait.attention %x, %x, %x, %bias, %keep {scale = 1.0, fill = -1.0e9, zero_nans = false,
      dtype = #plait.dtype<f32>} : (!f32_4x8, !f32_4x8, !f32_4x8, !f32_4x4, !bool_4x4) -> !f32_4x8
  return %y : !f32_4x8
}

// CHECK-LABEL: @decode_step_is_reductions
// CHECK-NOT: {{plait.(attention|matmul)}}
// CHECK: return
func.func @decode_step_is_reductions(%q: !f32_1x8, %k: !f32_4x8, %bias: !f32_1x4, %keep: !bool_1x4)
    -> !f32_1x8 {
  %y = plait.attention %q, %k, %k, %bias, %keep {scale = 0.5, fill = -1.0e9, zero_nans = true,
      dtype = #plait.dtype<f32>} : (!f32_1x8, !f32_4x8, !f32_4x8, !f32_1x4, !bool_1x4) -> !f32_1x8
  return %y : !f32_1x8
}

// CHECK-LABEL: @a_gpu_emits_attention_on_halves_whole
// CHECK-NEXT: plait.attention
func.func @a_gpu_emits_attention_on_halves_whole(%x: !f16_4x8, %bias: !f32_4x4, %keep: !bool_4x4)
    -> !f32_4x8 {
  %y = plait.attention %x, %x, %x, %bias, %keep {scale = 1.0, fill = -1.0e9, zero_nans = false,
      dtype = #plait.dtype<f32>} : (!f16_4x8, !f16_4x8, !f16_4x8, !f32_4x4, !bool_4x4) -> !f32_4x8
  return %y : !f32_4x8
}

// CHECK-LABEL: @attention_weights_take_the_operands_type
// CUDA: exp {{.*}}f32>
// CUDA: %[[WEIGHTS:.*]] = plait.cast {{.*}} <f16>
// CUDA-NEXT: matmul %[[WEIGHTS]], %arg0 {dtype = #plait.dtype<f32>}
func.func @attention_weights_take_the_operands_type(%x: !f16_4xn, %bias: !f32_4x4, %keep: !bool_4x4)
    -> !f32_4xn {
  %y = plait.attention %x, %x, %x, %bias, %keep {scale = 1.0, fill = -1.0e9, zero_nans = false,
      dtype = #plait.dtype<f32>} : (!f16_4xn, !f16_4xn, !f16_4xn, !f32_4x4, !bool_4x4) -> !f32_4xn
  return %y : !f32_4xn
}
