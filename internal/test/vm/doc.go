// Package vm tests the phone's binaries on a real arm64 kernel, under qemu and with no network.
//
// The machine has a home on f2fs, /sdcard on exFAT, and a /proc that hides other users. scripts/fetch-vm.sh fetches its kernel.
package vm
