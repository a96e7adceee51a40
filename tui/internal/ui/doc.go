// Package ui holds what every screen of the workbench is built from.
//
// A [Screen] is a plain struct that takes keys and returns lines. Through its
// [Env] it paints with the [Theme], opens a [Dialog], and starts background
// work, whose results come back as functions run on the interface's goroutine.
// No screen needs a lock, a timer or a message type.
//
// Screens write Unicode freely: in ASCII mode the finished frame is translated
// cell for cell. Text from a sandbox or a file must pass through engine/text
// first, which [Wrap], [Theme.Para], [Theme.Fields] and [Theme.Problem] do
// themselves.
package ui
