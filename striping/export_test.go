package striping

// Decode lets the tests read recorded bytes.
var Decode = decode
