//! Helpers shared by the test suites.

pub mod compare;
pub mod random;
pub mod reference;
pub mod site;
pub mod trial;
