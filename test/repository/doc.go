// Package repository tests what no one package owns: the direction of imports, the links of the manual and the build scripts.
package repository
