package figures

var MLPerfBytes = mlperfBytes
