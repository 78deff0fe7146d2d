import { z } from 'zod';

// Zod would probe for `eval` while the library's schemas load, which the Content-Security-Policy reports.
z.config({ jitless: true });
