// RUN: not plait-opt --split-input-file %s 2>&1 | FileCheck %s

func.func @reshape_keeps_the_count(%x: !plait.tensor<[2, 3], f32>) {
  // CHECK: error: {{.*}}cannot reshape f32[2, 3] to [5]
  %0 = plait.reshape %x <[5]> : (!plait.tensor<[2, 3], f32>) -> !plait.tensor<[5], f32>
  return
}

// -----

func.func @permute_names_each_axis_once(%x: !plait.tensor<[2, 3], f32>) {
  // CHECK: error: {{.*}}[1, 1] does not permute the axes of f32[2, 3]
  %0 = plait.permute %x [1, 1] : (!plait.tensor<[2, 3], f32>) -> !plait.tensor<[2, 3], f32>
  return
}

// -----

func.func @broadcast_repeats_only_unit_axes(%x: !plait.tensor<[2, 3], f32>) {
  // CHECK: error: {{.*}}cannot broadcast f32[2, 3] to [4, 3]
  %0 = plait.broadcast %x <[4, 3]> : (!plait.tensor<[2, 3], f32>) -> !plait.tensor<[4, 3], f32>
  return
}

// -----

func.func @slice_stays_inside(%x: !plait.tensor<[2, 3], f32>) {
  // CHECK: error: {{.*}}[2, 3] elements from [0, 1] in steps of [1, 1] do not lie within f32[2, 3]
  %0 = plait.slice %x {starts = #plait.shape<[0, 1]>, shape = #plait.shape<[2, 3]>, steps = array<i64: 1, 1>} : (!plait.tensor<[2, 3], f32>) -> !plait.tensor<[2, 3], f32>
  return
}

// -----

func.func @padding_is_not_negative(%x: !plait.tensor<[2, 3], f32>, %y: !plait.tensor<[], f32>) {
  // CHECK: error: {{.*}}cannot pad f32[2, 3] by [0, -1], [0, 1] and [0, 0]
  %0 = plait.pad %x, %y {low = #plait.shape<[0, -1]>, high = #plait.shape<[0, 1]>, interior = array<i64: 0, 0>} : (!plait.tensor<[2, 3], f32>, !plait.tensor<[], f32>) -> !plait.tensor<[2, 3], f32>
  return
}

// -----

func.func @strides_are_positive(%x: !plait.tensor<[2, 3], f32>) {
  // CHECK: error: {{.*}}cannot slide a window [2] with strides [0]
  %0 = plait.unfold %x {axes = array<i64: 0>, window = array<i64: 2>, strides = array<i64: 0>, dilations = array<i64: 1>} : (!plait.tensor<[2, 3], f32>) -> !plait.tensor<[2, 3], f32>
  return
}

// -----

func.func @concat_needs_equal_sizes(%x: !plait.tensor<[2, 3], f32>, %y: !plait.tensor<[2, n], f32>) {
  // CHECK: error: {{.*}}cannot join f32[2, 3] and f32[2, n] along axis 0
  %0 = plait.concat %x, %y {axis = 0} : (!plait.tensor<[2, 3], f32>, !plait.tensor<[2, n], f32>) -> !plait.tensor<[2, 3], f32>
  return
}

// -----

func.func @pieces_add_up(%x: !plait.tensor<[2, 3], f32>) {
  // CHECK: error: {{.*}}cannot split axis 1 of f32[2, 3] into [2]
  %0 = plait.split %x {axis = 1, sizes = #plait.shape<[2]>} : (!plait.tensor<[2, 3], f32>) -> !plait.tensor<[2, 3], f32>
  return
}

// -----

func.func @gather_needs_its_axes(%x: !plait.tensor<[2, 3], f32>, %y: !plait.tensor<[], i64>) {
  // CHECK: error: {{.*}}indices of one shape are needed for axes of f32[2, 3] from 1 on
  %0 = plait.gather %x, %y, %y {axis = 1} : (!plait.tensor<[2, 3], f32>, !plait.tensor<[], i64>, !plait.tensor<[], i64>) -> !plait.tensor<[2, 3], f32>
  return
}

// -----

func.func @updates_fit_the_indices(%x: !plait.tensor<[2, 3], f32>, %y: !plait.tensor<[], i64>) {
  // CHECK: error: {{.*}}cannot scatter f32[2, 3] into f32[2, 3]
  %0 = plait.scatter add %x, %x, %y {axis = 0} : (!plait.tensor<[2, 3], f32>, !plait.tensor<[2, 3], f32>, !plait.tensor<[], i64>) -> !plait.tensor<[2, 3], f32>
  return
}

// -----

func.func @axes_ascend(%x: !plait.tensor<[2, 3], f32>) {
  // CHECK: error: {{.*}}cannot apply 'add' along axes [1, 0] of f32[2, 3]
  %0 = plait.reduce add %x [1, 0] : (!plait.tensor<[2, 3], f32>) -> !plait.tensor<[1, 1], f32>
  return
}

// -----

func.func @only_scatter_replaces(%x: !plait.tensor<[2, 3], f32>) {
  // CHECK: error: {{.*}}cannot apply 'replace' along axes [0]
  %0 = plait.scan replace %x {axis = 0} : (!plait.tensor<[2, 3], f32>) -> !plait.tensor<[2, 3], f32>
  return
}

// -----

func.func @matmul_needs_equal_depths(%x: !plait.tensor<[2, 3], f32>) {
  // CHECK: error: {{.*}}cannot multiply f32[2, 3] by f32[2, 3] into f32
  %0 = plait.matmul %x, %x {dtype = #plait.dtype<f32>} : (!plait.tensor<[2, 3], f32>, !plait.tensor<[2, 3], f32>) -> !plait.tensor<[2, 3], f32>
  return
}

// -----

func.func @groups_divide_the_channels(%y: !plait.tensor<[1, 3, 4], f32>) {
  // CHECK: error: {{.*}}cannot convolve f32[1, 3, 4] with f32[1, 3, 4] in 2 group(s)
  %0 = plait.conv %y, %y {strides = array<i64: 1>, dilations = array<i64: 1>, low = #plait.shape<[0]>, high = #plait.shape<[0]>, groups = 2, dtype = #plait.dtype<f32>} : (!plait.tensor<[1, 3, 4], f32>, !plait.tensor<[1, 3, 4], f32>) -> !plait.tensor<[1, 3, 4], f32>
  return
}

// -----

func.func @the_bias_has_a_score_for_each_key(%x: !plait.tensor<[2, 3], f32>, %y: !plait.tensor<[2, 2], bool>) {
  // CHECK: error: {{.*}}bias f32[2, 3] and keep bool[2, 2] do not fit
  %0 = plait.attention %x, %x, %x, %x, %y {scale = 1.0, fill = 0.0, zero_nans = false, dtype = #plait.dtype<f32>} : (!plait.tensor<[2, 3], f32>, !plait.tensor<[2, 3], f32>, !plait.tensor<[2, 3], f32>, !plait.tensor<[2, 3], f32>, !plait.tensor<[2, 2], bool>) -> !plait.tensor<[2, 3], f32>
  return
}

// -----

func.func @axes_are_not_negative(%x: !plait.tensor<[2, 3], f32>) {
  // CHECK: error: {{.*}}f32[2, 3] has no axis -1
  %0 = plait.softmax %x {axis = -1} : (!plait.tensor<[2, 3], f32>) -> !plait.tensor<[2, 3], f32>
  return
}

// -----

func.func @attributes_are_required(%x: !plait.tensor<[2, 3], f32>) {
  // CHECK: error: {{.*}}requires attribute 'axis'
  %0 = plait.softmax %x : (!plait.tensor<[2, 3], f32>) -> !plait.tensor<[2, 3], f32>
  return
}

// -----

func.func @casts_are_explicit(%x: !plait.tensor<[2, 3], f32>, %y: !plait.tensor<[2, 3], f16>) {
  // CHECK: error: {{.*}}cannot compare f32[2, 3] with f16[2, 3]
  %0 = plait.compare eq %x, %y : (!plait.tensor<[2, 3], f32>, !plait.tensor<[2, 3], f16>) -> !plait.tensor<[2, 3], bool>
  return
}

// -----

func.func @bits_are_not_floats(%x: !plait.tensor<[2, 3], f32>) {
  // CHECK: error: {{.*}}must be tensor of integers or bools
  %0 = plait.not %x : !plait.tensor<[2, 3], f32>
  return
}

// -----

func.func @result_types_are_the_inferred_ones(%x: !plait.tensor<[2, 3], f32>) {
  // CHECK: error: {{.*}}are incompatible with return type(s)
  %0 = plait.permute %x [1, 0] : (!plait.tensor<[2, 3], f32>) -> !plait.tensor<[2, 3], f32>
  return
}

// -----

func.func @parameters_have_fixed_sizes() {
  // CHECK: error: {{.*}}a parameter cannot have the shape [n]
  %0 = plait.parameter "w" <[n]> <f32>
  return
}

// -----

func.func @divisors_are_positive() {
  // CHECK: error: {{.*}}a divisor must be positive
  %0 = plait.iota <floordiv(4, 0)>
  return
}
