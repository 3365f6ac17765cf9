#pragma once

/// Marks what the shared libraries export, as in `namespace PLAIT_PUBLIC plait { ... }`. All else
/// is hidden.
#define PLAIT_PUBLIC [[gnu::visibility("default")]]
