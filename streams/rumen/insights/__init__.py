"""The pure rules behind an insight: which memories belong together, and what to say of them."""
