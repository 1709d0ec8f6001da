//! The decompositions of a [`RowMatrix`](super::RowMatrix): QR, SVD and PCA.

mod basis;
mod centred;
mod lanczos;
mod normal;
mod pca;
mod qr;
mod spectrum;
mod svd;

pub use pca::Pca;
pub use qr::Qr;
pub use spectrum::SvdMethod;
pub use svd::Svd;
