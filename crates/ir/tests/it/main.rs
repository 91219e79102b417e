mod editing;
mod kernels;
mod limits;
mod printing;
