#pragma once

// Sequence and latent-variable models.
