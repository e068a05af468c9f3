package aligned

// Alignment is the page size, which suits direct I/O on any common device and file system.
const Alignment = 4096
