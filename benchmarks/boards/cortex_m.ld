/* The memory of qemu's mps2-an385. */
MEMORY { FLASH : ORIGIN = 0, LENGTH = 4M  RAM : ORIGIN = 0x20000000, LENGTH = 64K }
SECTIONS {
    .text : { KEEP(*(.vectors)) *(.text*) *(.rodata*) *(.ARM.exidx*) . = ALIGN(4); } > FLASH
    .data : { _data = .; *(.data*) . = ALIGN(4); _data_end = .; } > RAM AT > FLASH
    .bss : { *(.bss*) . = ALIGN(4); _bss_end = .; } > RAM
    _data_load = LOADADDR(.data);
    _stack = ORIGIN(RAM) + LENGTH(RAM);
}
