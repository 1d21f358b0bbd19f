// Package feedpb is generated from feed.proto.
package feedpb

//go:generate buf generate
