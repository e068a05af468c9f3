//go:build !amd64

package payload

func fillKeyed(data []byte, noise []uint64, k *key) { fillKeyedPortable(data, noise, k) }

func matchKeyed(data []byte, noise []uint64, k *key) bool { return matchKeyedPortable(data, noise, k) }

func matchRamp(data []byte, r ramp) int { return matchRampPortable(data, r) }
