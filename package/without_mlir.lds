/* MLIR's headers have functions for debuggers, which they tell the linker to retain. Outside
   libplait, which exports none of MLIR, there is nothing for those to call. */
SECTIONS {
  /DISCARD/ : { INPUT_SECTION_FLAGS(0x200000 /* SHF_GNU_RETAIN */) *(.text._Z*4mlir* .text._Z*4llvm*) }
} INSERT AFTER .text;
